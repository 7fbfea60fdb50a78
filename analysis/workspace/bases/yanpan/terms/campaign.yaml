name: {zh: 活动, en: Campaign}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 在一段时间内对被测对象运行若干场景，或者一个导入的结果文件。, en: 'Scenarios run against a target over a time window, or an imported
    result file.'}
