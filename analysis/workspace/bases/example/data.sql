-- Made up. From October on, new users who come by advertising order less and less.
DROP TABLE IF EXISTS daily_visits;
CREATE TABLE daily_visits AS
WITH RECURSIVE days(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM days WHERE n < 183),
channels(channel, size) AS (VALUES ('搜索', 900), ('广告', 1400), ('社群', 400)),
user_types(user_type, rate) AS (VALUES ('新用户', 0.08), ('老用户', 0.13)),
visits AS (
  SELECT n, channel, user_type, size + (n * 37 + size) % 120 AS visitors,
    rate * (0.95 + (n * 53 + size) % 11 / 100.0)
      * CASE WHEN channel = '广告' AND user_type = '新用户' AND n > 91 THEN 1 - (n - 91) / 125.0 ELSE 1 END AS rate
  FROM days, channels, user_types
)
SELECT date('2026-07-01', '+' || n || ' days') AS day, channel, user_type, visitors,
  CAST(visitors * rate AS INTEGER) AS buyers
FROM visits;
