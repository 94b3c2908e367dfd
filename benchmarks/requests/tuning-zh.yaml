# Model-written and model-labelled. docs/tools.md names the skills that they are for.
format: 1
top: 5
routes:
  - {request: "把这个 TLS 握手里双方收发的消息画成时序图", expect: crypto-protocol-diagram}
  - {request: "一个要跑好几天的审批流程，服务器重启后要能接着跑", expect: workflow-orchestration-patterns}
  - {request: "找二甲双胍相关的论文，列出每篇的样本量和实验结果", expect: bgpt-paper-search}
  - {request: "这个签名函数的执行时间会不会泄露私钥", expect: constant-time-analysis}
  - {request: "turbo 在 CI 上每次都重新构建所有包", expect: turborepo-caching}
  - {request: "帮我做一份十页的幻灯片", expect: pptx}
  - {request: "把这个苹果手机的设置界面做得更像原生应用", expect: mobile-ios-design}
  - {request: "实验室给了我一个没见过的数据文件，先看看里面有什么、质量如何", expect: exploratory-data-analysis}
  - {request: "阿尔茨海默病和哪些药物、基因有关联", expect: primekg}
  - {request: "模拟这个酶在水里一百纳秒的运动轨迹", expect: molecular-dynamics}
  - {request: "给论文画一张神经网络结构示意图", expect: scientific-schematics}
  - {request: "游戏里同屏五万个敌人，Unity 卡得不行", expect: unity-ecs-patterns}
  - {request: "做线性回归，要有 p 值和残差检验", expect: statsmodels}
  - {request: "我的抗体上哪些位点会被糖基化", expect: glycoengineering}
  - {request: "模糊测试总是卡在 CRC 校验过不去", expect: fuzzing-obstacles}
  - {request: "按生物标志物分组比较患者生存期并给出治疗建议", expect: clinical-decision-support}
  - {request: "把我们为什么选 Postgres 这个技术决策记录下来", expect: architecture-decision-records}
  - {request: "接口的命名、分页和版本应该怎么设计", expect: api-design-principles}
  - {request: "Python 代码都堆在一个目录里，该怎么组织", expect: python-project-structure}
  - {request: "不想管服务器，只想在云上用显卡跑一下我的函数", expect: modal}
  - {request: "我们到底要不要微调大模型，用哪种方法", expect: finetuning-method-selection}
  - {request: "给这份文稿换一套统一的配色和字体", expect: theme-factory}
  - {request: "让我的 Python 代码符合规范并自动格式化", expect: python-code-style}
  - {request: "让谷歌持续对我们的开源库做模糊测试", expect: ossfuzz}
  - {request: "用脚本往我的文献管理器里批量添加条目", expect: pyzotero}
  - {request: "写一篇关于 CRISPR 递送的文献综述", expect: literature-review}
  - {request: "新买的 DGX 上装不上 PyTorch", expect: spark-environment-setup}
  - {request: "联网查最新消息并给出带来源的回答", expect: perplexity-search}
  - {request: "用 Trailmark 详细分析攻击面和污点传播", expect: trailmark-structural}
  - {request: "在 IBM 的量子计算机上运行我的电路", expect: qiskit}
