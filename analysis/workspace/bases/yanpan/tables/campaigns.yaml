name: campaigns
domain: {zh: 基础概念, en: Basics}
definition: {zh: 每个活动一行。, en: A row for each campaign.}
fields:
  id: {zh: 编号，越大越新, en: Its id. A higher one is newer}
  name: {zh: 名称, en: Its name}
  status: {zh: planned、running、paused、completed、failed 或 cancelled, en: 'planned, running, paused, completed, failed
      or cancelled'}
  source: {zh: 文件格式或被测对象的类型, en: 'The file''s format, or the target''s kind'}
  created_at: {zh: 创建时间, en: When it was made}
  agent: {zh: 所评测的智能体的名称, en: The name of the agent that it tests}
  release: {zh: 该智能体的版本，是文本，未填写时为 NULL, en: 'That agent''s release, as text, or NULL'}
