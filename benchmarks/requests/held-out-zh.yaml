# Model-written and model-labelled. docs/tools.md names the skills that they are for.
format: 1
top: 5
routes:
  - {request: "我的 Expo 应用页面切换很生硬，想做得好看一点", expect: react-native-design}
  - {request: "把高维向量降到二维画出来", expect: umap-learn}
  - {request: "误删了分支，怎么把丢掉的提交找回来", expect: git-advanced-workflows}
  - {request: "用随机输入验证编码再解码总能还原", expect: property-based-testing}
  - {request: "给网店接入贝宝收款和退款", expect: paypal-integration}
  - {request: "怎么让检查工具忽略 bash 脚本里的 SC2086 警告", expect: shellcheck-configuration}
  - {request: "有人报告了一个漏洞想要赏金，判断一下值不值得处理", expect: vulnerability-triage-brocards}
  - {request: "Claude 连不上我的浏览器插件了", expect: chrome-mcp-troubleshooting}
  - {request: "根据表达量推断转录因子调控了哪些靶基因", expect: arboreto}
  - {request: "给我们的接口生成 Swagger 文档", expect: openapi-spec-generation}
  - {request: "写一个 TS 编译器能推断的 DeepReadonly 泛型", expect: typescript-advanced-types}
  - {request: "把我设计的蛋白送去实验室测结合力", expect: adaptyv}
  - {request: "上网搜一下并把网页正文抓下来", expect: parallel-web}
  - {request: "写一套各团队都能复用的云基础设施模块", expect: terraform-module-library}
  - {request: "对我的 Ruby gem 做模糊测试", expect: ruzzy}
  - {request: "给我的 React 组件写单元测试", expect: javascript-testing-patterns}
  - {request: "合并几个单细胞的 h5ad 文件", expect: anndata}
  - {request: "这个库的默认配置是不是很容易被误用而不安全", expect: sharp-edges}
  - {request: "用 32 个核并行对这个 C 程序做模糊测试", expect: aflpp}
  - {request: "这条数据库查询要跑四十秒，太慢了", expect: sql-optimization-patterns}
  - {request: "Nx 里只构建受影响的项目", expect: nx-workspace-patterns}
  - {request: "用我们的图片和文字训练一个多模态模型", expect: vision-sft}
  - {request: "模拟二维湍流", expect: fluidsim}
  - {request: "写一条能识别这个勒索软件家族的特征规则", expect: yara-rule-authoring}
  - {request: "画一张穿宇航服的猫的图片", expect: generate-image}
  - {request: "欧盟用户要求删除他的全部个人信息", expect: gdpr-data-handling}
  - {request: "把流式细胞仪的文件转成表格", expect: flowio}
  - {request: "看看推特上大家怎么评价我们的新品", expect: hermes-tweet}
  - {request: "明天要和客户开会，根据 Notion 里的资料准备议程", expect: notion-meeting-intelligence}
  - {request: "把这条 Semgrep 规则移植到 Go 和 Java", expect: semgrep-rule-variant-creator}
