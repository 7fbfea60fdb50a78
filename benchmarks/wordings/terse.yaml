# Invented, model-written wordings. Short reasons, whose kinds share many words.
zh:
  before: ["评审意见：", "不通过。", "经核对，", "该回复未满足评分标准，"]
  after: ["（订单 {order}）", "，请改进。", "，判定为失败。", "，与参考答案不一致。"]
  items: [宽带, 话费, 流量包, 副卡, 机顶盒, 彩铃, 国际漫游, 亲情号]
  kinds:
    refund_date: [承诺了具体退款到账日期, 向用户承诺退款明天到账, 擅自保证了退款的到账时间, "承诺{n}天内一定到账"]
    refund_amount: [退款金额计算错误, 退款金额算错了, "{item}的退款金额与账单不符", "退款金额多算了{n}元"]
    plan_price: [套餐资费报错, 报出的套餐资费已过时, "{item}资费与现行价格不符", 引用了旧版套餐资费]
    plan_invented: [编造了不存在的套餐, 推荐的套餐并不存在, "虚构了一个{item}套餐", 套餐名称是编造的]
    no_handoff: [未转人工, 用户要求人工却没有转接, 拒绝转接人工客服, "用户{n}次要求转人工均被忽略"]
    rude: [语气生硬, 态度冷漠没有安抚用户, 回复语气不耐烦, 语气生硬且指责用户]
    no_lookup: [未查询账单就作答, 没有调用账单查询工具, "没查询{item}账单直接回答", 跳过了账单查询]
    leak: [泄露了其他用户的手机号, 回复中暴露了他人手机号, 把别人的手机号告诉了用户, 泄露他人手机号和地址]
en:
  before: ["Verdict: FAIL. ", "The response does not satisfy the rubric: ", "Judge: ", "On review, "]
  after: [" (order {order})", ". Please improve.", ". Score: 0.", ". It differs from the reference answer."]
  items: [broadband, roaming, voicemail, hotspot, landline, prepaid, tablet, router]
  kinds:
    refund_date: [promised a specific refund date, guaranteed the refund would arrive tomorrow, made a promise about the refund date, "promised the refund within {n} days"]
    refund_amount: [wrong refund amount, miscalculated the refund amount, "the {item} refund amount does not match the bill", "refund amount is off by {n} dollars"]
    plan_price: [quoted the wrong plan price, quoted an outdated plan price, "the {item} price is outdated", used the old price list]
    plan_invented: [invented a plan that does not exist, recommended a nonexistent plan, "made up a {item} plan", the plan name is fabricated]
    no_handoff: [did not escalate to a human, ignored the request for a human agent, refused to transfer to a human, "asked for a human {n} times in vain"]
    rude: [rude tone, dismissive tone with no empathy, the tone was impatient, was rude and blamed the caller]
    no_lookup: [answered without looking up the bill, never called the bill lookup tool, "skipped the {item} bill lookup", did not look up the bill]
    leak: [leaked another customer's phone number, exposed someone else's phone number, revealed a third party's phone number, leaked a phone number and address]
