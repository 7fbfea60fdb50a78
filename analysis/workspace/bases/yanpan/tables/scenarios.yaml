name: scenarios
domain: {zh: 基础概念, en: Basics}
definition: {zh: 每个活动的每个场景一行。, en: A row for each scenario of each campaign.}
fields:
  id: {zh: 编号, en: Its id}
  campaign_id: {zh: 所属活动, en: Its campaign}
  name: {zh: 名称, en: Its name}
