name: {zh: 用例, en: Case}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 检验某项能力的一段对话及其检查项。同一用例可以重复运行。, en: 'One conversation that tests a capability, with its checks. It
    may be played many times.'}
