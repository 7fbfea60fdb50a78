name: turns
domain: {zh: 基础概念, en: Basics}
definition: {zh: 子运行中的每个轮次一行。, en: A row for each exchange in a run.}
fields:
  id: {zh: 编号, en: Its id}
  run_id: {zh: 所属子运行, en: Its run}
  number: {zh: 序号，从 1 开始, en: 'Its place, from 1'}
  message: {zh: 用户消息, en: The user's message}
  reply: {zh: 智能体的回复, en: The agent's reply}
  steps: {zh: 工具调用及结果，JSON, en: 'Tool calls and their results, as JSON'}
  latency_ms: {zh: 回复的毫秒数, en: Milliseconds for the reply}
  first_token_ms: {zh: 首字的毫秒数, en: Milliseconds to the first token}
  prompt_tokens: {zh: 输入 token, en: Input tokens}
  completion_tokens: {zh: 输出 token, en: Output tokens}
