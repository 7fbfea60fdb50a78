name: pass^k
aliases: [pass k, pass^1, pass^2, pass^3, pass^4, pass^5, pass^6, pass^7, pass^8, 连续通过率]
keywords: [连续, 重复, 一致性, 都通过, 概率, consistency, repeats, in a row]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 一个用例重复 k 次全部通过的概率：各用例 C(通过数, k) ÷ C(次数, k) 的平均值。k 不超过最少的重复次数，最大为 8。
  en: The chance that a case passes k repeats out of k, as the mean of C(passes, k) ÷ C(trials, k). k goes up to the fewest trials, and at most 8.
grain: {zh: 用例与变体, en: Case and variant}
parameters:
  k:
    label: k
    type: choice
    choices:
      - {value: "", label: {zh: 每个 k, en: Every k}}
      - {value: "1", label: pass^1}
      - {value: "2", label: pass^2}
      - {value: "3", label: pass^3}
      - {value: "4", label: pass^4}
      - {value: "5", label: pass^5}
      - {value: "6", label: pass^6}
      - {value: "7", label: pass^7}
      - {value: "8", label: pass^8}
figures: [pass_k]
chart: {kind: bars, x: k, y: [pass_k], series: part}
sql: |
  WITH RECURSIVE cases AS (
    SELECT part, SUM(is_passed) AS passes, COUNT(*) AS trials
    FROM chosen WHERE is_scored = 1 AND part IN (SELECT part FROM counted WHERE scored > 0)
    GROUP BY part, scenario_id, variant, case_name, CASE WHEN case_name = '' THEN id END
  ), chances AS (
    SELECT part, passes, trials, MIN(trials) OVER (PARTITION BY part) AS fewest,
      1 AS k, passes * 1.0 / trials AS chance
    FROM cases
    UNION ALL
    SELECT part, passes, trials, fewest, k + 1, chance * (passes - k) / (trials - k)
    FROM chances WHERE k < fewest AND k < 8
  )
  SELECT part, k, AVG(chance) AS pass_k, COUNT(*) AS cases
  FROM chances WHERE :k = '' OR CAST(k AS TEXT) = :k
  GROUP BY part, k ORDER BY part, k
