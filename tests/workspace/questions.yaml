# Written by a model, before the catalogue and its search.
pass_rate:
  - 最近一个活动的通过率是多少？
  - 这次评测有多少比例是过了的
  - 各个场景的正确率怎么样
  - 哪个场景表现最差
  - What share of the runs passed?
  - Show me the success rate for each scenario
  - How accurate is the agent?
availability:
  - 服务可用率如何
  - 有多少请求报错或者超时了
  - 机器人有没有挂过
  - What was the uptime during the last campaign?
  - How often did the agent time out or return an error?
latency:
  - 延迟高不高
  - p95 响应时间是多少
  - 回答一次平均要等多久
  - How slow are the replies?
  - Give me the median response time by scenario
pass_k:
  - pass^4 是多少
  - 同一个用例连续跑几次都能通过的概率
  - What is pass^k for the latest campaign?
  - How likely is a case to pass every time in a row?
patterns:
  - 按失败模式拆一下
  - 最常见的失败原因有哪些
  - 主要错在什么地方
  - Why did the runs fail?
  - List the top failure types
trend:
  - 通过率随时间怎么变化
  - 看一下今天的走势
  - 从几点开始变差的
  - How did the pass rate change over time?
  - Plot the hourly trend
flaky_cases:
  - 哪些用例不稳定
  - 有没有时好时坏的题目
  - Which cases are flaky?
  - Which tests sometimes pass and sometimes fail?
token_cost:
  - 一共用了多少 token
  - 这次活动花了多少钱
  - 哪个场景最费 token
  - How many tokens did the campaign use?
  - What did this run cost?
