name: daily_visits
domain: {zh: 增长（示例）, en: Growth (example)}
definition: {zh: 虚构数据：2026 年 7 月至 12 月，每天每个渠道和用户类型一行。, en: 'Made-up data for July to December 2026: a row for each
    day, channel and user type.'}
fields:
  day: {zh: 日期，如 2026-07-01, en: 'The date, as 2026-07-01'}
  channel: {zh: 渠道, en: The channel}
  user_type: {zh: 新用户或老用户, en: 新用户 (new) or 老用户 (returning)}
  visitors: {zh: 访客数, en: Visitors}
  buyers: {zh: 下单人数, en: Visitors who ordered}
