name: {zh: 突变, en: Shift}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 活动期间某项指标的显著变化。由代码检出，见活动的报告。, en: 'A significant change in a metric during a campaign. Code finds
    it, and the campaign''s report lists it.'}
