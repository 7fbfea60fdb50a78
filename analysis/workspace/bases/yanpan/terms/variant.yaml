name: {zh: 变体, en: Variant}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 同一活动中被比较的模型或提示词。, en: One of the models or prompts that a campaign compares.}
