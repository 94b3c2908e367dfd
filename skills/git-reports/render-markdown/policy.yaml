read: [{param: file}]
write: [{param: output, match: "*.html"}]
