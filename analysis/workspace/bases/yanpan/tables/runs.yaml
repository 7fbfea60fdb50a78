name: runs
domain: {zh: 基础概念, en: Basics}
definition: {zh: 每次子运行一行。, en: A row for each run.}
fields:
  id: {zh: 编号, en: Its id}
  campaign_id: {zh: 所属活动, en: Its campaign}
  scenario_id: {zh: 所属场景, en: Its scenario}
  scenario: {zh: 场景名称, en: The scenario's name}
  case_name: {zh: 用例名称。为空时自成一个用例, en: 'Its case. If empty, it is a case of its own'}
  variant: {zh: 模型或提示词，可为空, en: 'The model or prompt, or empty'}
  status: {zh: passed、failed、errored、unscored 或 cancelled, en: 'passed, failed, errored, unscored or cancelled'}
  score: {zh: 得分，可为 NULL, en: 'Its score, or NULL'}
  started_at: {zh: 开始时间，带时区, en: 'When it began, with an offset'}
  local_time: {zh: '显示时区的开始时间，如 2026-11-03 14:20:05。按小时或天分组时用它', en: 'The same in the display zone, as 2026-11-03
      14:20:05. Use it for hours and days'}
  latency_ms: {zh: 各次回复的平均毫秒数, en: The mean time of its replies}
  reason: {zh: 未通过的原因, en: Why it did not pass}
  critical: {zh: 关键要求的结果：held、broken 或 unproven。没有关键要求时为 NULL, en: 'What became of its critical part: held, broken or unproven. NULL if it has none'}
  metadata:
    zh: 来源文件的其他字段，JSON，可为 NULL。文本用 metadata ->> '名称'，数字用 CAST(metadata ->> '名称' AS FLOAT)
    en: Its source's further fields as JSON, or NULL. Read text as metadata ->> 'name', and a number as CAST(metadata ->> 'name' AS FLOAT)
  pattern_id: {zh: 失败模式的编号, en: Its pattern's id}
  pattern: {zh: 失败模式的名称, en: Its pattern's label}
  is_passed: {zh: 通过为 1, en: 1 if it passed}
  is_scored: {zh: 计入通过率为 1, en: 1 if it counts for the pass rate}
  is_answered: {zh: 得到回答为 1, en: 1 if the target answered}
  is_attempted: {zh: 未取消为 1, en: 1 unless it was cancelled}
