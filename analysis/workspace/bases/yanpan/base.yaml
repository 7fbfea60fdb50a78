name: {zh: 研判数据, en: Yanpan's data}

parameters:
  campaign:
    label: {zh: 活动, en: Campaign}
    type: lookup
    first_by_default: true
    options: SELECT id, name FROM campaigns ORDER BY id DESC
  scenario:
    label: {zh: 场景, en: Scenario}
    type: lookup
    choices:
      - {value: "", label: {zh: 全部, en: All}, aliases: [所有]}
    options: SELECT name, name FROM scenarios WHERE campaign_id = :campaign ORDER BY id
  by:
    label: {zh: 分组, en: Grouped by}
    type: choice
    choices:
      - {value: "", label: {zh: 不分组, en: Nothing}}
      - value: scenario
        label: {zh: 按场景, en: By scenario}
        aliases: [各场景, 各个场景, 每个场景, 每一个场景, 不同场景, 分场景, 按照场景, 哪个场景, 哪些场景, which scenario, each scenario, by each scenario, every scenario, per scenario]
      - value: case
        label: {zh: 按用例, en: By case}
        aliases: [各用例, 各个用例, 每个用例, 每条用例, 分用例, 哪个用例, each case, every case, per case]
      - value: variant
        label: {zh: 按变体, en: By variant}
        aliases: [各变体, 按模型, 各模型, 各个模型, 每个模型, 哪个模型, 每个变体, by model, each model, per model, each variant, per variant]
      - value: hour
        label: {zh: 按小时, en: By hour}
        aliases: [每小时, 每个小时, 各小时, 趋势, 走势, 随时间, hourly, per hour, each hour, over time, trend]
      - value: day
        label: {zh: 按天, en: By day}
        aliases: [每天, 每日, 每一天, 按日, daily, per day, each day]
  hours:
    label: {zh: 时段, en: Time of day}
    type: choice
    choices:
      - {value: "", label: {zh: 全天, en: All day}}
      - {value: "0", label: {zh: 凌晨（0–6 点）, en: "Night (0–6)"}, aliases: [凌晨]}
      - {value: "1", label: {zh: 上午（6–12 点）, en: "Morning (6–12)"}, aliases: [上午, morning]}
      - {value: "2", label: {zh: 下午（12–18 点）, en: "Afternoon (12–18)"}, aliases: [下午, afternoon]}
      - {value: "3", label: {zh: 晚上（18–24 点）, en: "Evening (18–24)"}, aliases: [晚上, evening]}
  since: {label: {zh: 起始时间, en: From}, type: time, default: ""}
  until: {label: {zh: 截止时间, en: Until}, type: time, default: ""}
  input_price: {label: {zh: 每百万输入 token 的价格, en: Price of a million input tokens}, type: number, default: "0"}
  output_price: {label: {zh: 每百万输出 token 的价格, en: Price of a million output tokens}, type: number, default: "0"}

subqueries:
  chosen: |
    SELECT runs.*, CASE :by
        WHEN 'scenario' THEN scenario
        WHEN 'case' THEN scenario || ' / ' || case_name
        WHEN 'variant' THEN variant
        WHEN 'hour' THEN substr(local_time, 1, 13) || ':00'
        WHEN 'day' THEN substr(local_time, 1, 10)
        ELSE '' END AS part
    FROM runs
    WHERE campaign_id = :campaign
      AND (:scenario = '' OR scenario = :scenario)
      AND (:since = '' OR local_time >= :since)
      AND (:until = '' OR local_time <= :until)
      AND (:hours = '' OR CAST(CAST(substr(local_time, 12, 2) AS INTEGER) / 6 AS TEXT) = :hours)
  # Where no answer has a verdict, the errors alone make no pass rate.
  counted: |
    SELECT part, COUNT(*) AS total, SUM(is_passed) AS passed,
      CASE WHEN SUM(is_answered) > 0 AND SUM(is_answered * is_scored) = 0 THEN 0
        ELSE SUM(is_scored) END AS scored,
      SUM(is_answered * is_scored * COALESCE(score, is_passed)) AS score_sum
    FROM chosen GROUP BY part

columns:
  part: {label: {zh: 分组, en: Group}}
  pass_rate: {label: {zh: 通过率, en: Pass rate}, format: percent}
  availability: {label: {zh: 可用性, en: Availability}, format: percent}
  failure_rate: {label: {zh: 失败率, en: Failure rate}, format: percent}
  mean_score: {label: {zh: 平均分, en: Mean score}}
  passed: {label: {zh: 通过, en: Passed}}
  scored: {label: {zh: 计分, en: Scored}}
  not_counted: {label: {zh: 未计入, en: Not counted}}
  errored: {label: {zh: 出错, en: Errored}}
  attempted: {label: {zh: 已执行, en: Attempted}}
  p50: {label: p50, format: ms}
  p95: {label: p95, format: ms}
  p99: {label: p99, format: ms}
  replies: {label: {zh: 回复数, en: Replies}}
  pass_k: {label: pass^k, format: percent}
  cases: {label: {zh: 用例数, en: Cases}}
  pattern: {label: {zh: 失败模式, en: Pattern}}
  failures: {label: {zh: 次数, en: Runs}}
  share: {label: {zh: 占比, en: Share}, format: percent}
  run_id: {label: {zh: 示例, en: Example}}
  scenario: {label: {zh: 场景, en: Scenario}}
  case_name: {label: {zh: 用例, en: Case}}
  variant: {label: {zh: 变体, en: Variant}}
  judged: {label: {zh: 有判定, en: Judged}}
  tokens: {label: {zh: token 合计, en: Tokens}}
  prompt_tokens: {label: {zh: 输入, en: Input}}
  completion_tokens: {label: {zh: 输出, en: Output}}
  cost: {label: {zh: 费用, en: Cost}}
