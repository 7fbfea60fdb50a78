name: {zh: 子运行, en: Run}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 一个用例的一次执行，结果为通过、未通过、出错、未评分或已取消。, en: 'One playing of a case. It is passed, failed, errored, unscored
    or cancelled.'}
