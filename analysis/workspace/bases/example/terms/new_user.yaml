name: {zh: 新用户, en: New user}
domain: {zh: 增长（示例）, en: Growth (example)}
definition: {zh: 此前从未下过单的访客。, en: A visitor who has never ordered before.}
