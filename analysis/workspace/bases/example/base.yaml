name: {zh: 电商示例（虚构数据）, en: Shop example (made-up data)}

parameters:
  since: {label: {zh: 起始日期, en: From}, type: date, default: 2026-07-01}
  until: {label: {zh: 截止日期, en: Until}, type: date, default: 2026-12-31}
  by:
    label: {zh: 分组, en: Grouped by}
    type: choice
    choices:
      - {value: "", label: {zh: 不分组, en: Nothing}}
      - {value: channel, label: {zh: 渠道, en: Channel}}
      - {value: user_type, label: {zh: 用户类型, en: User type}}
      - value: both
        label: {zh: 渠道和用户类型, en: Channel and user type}
        aliases: [渠道与用户类型, 用户类型和渠道, user type and channel]

columns:
  month: {label: {zh: 月份, en: Month}}
  part: {label: {zh: 分组, en: Group}}
  conversion: {label: {zh: 下单转化率, en: Conversion rate}, format: percent}
  buyers: {label: {zh: 下单人数, en: Buyers}}
  visitors: {label: {zh: 访客数, en: Visitors}}
