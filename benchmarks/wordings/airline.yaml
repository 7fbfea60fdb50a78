# Invented, model-written wordings.
zh:
  before:
    - "评审意见："
    - "将助手的实际操作与旅客诉求、航司客规逐项比对之后，发现的主要问题是："
    - "此次票务服务未能达成目标。"
    - "从对话轨迹来看，"
  after:
    - "故不予通过。"
    - "旅客的出行安排可能因此受到影响，整体上不能视为一次成功的服务。"
    - "属于严重失误。"
    - "与预期行为不符。"
  items: ["成都", "上海", "昆明", "东京", "新加坡", "乌鲁木齐", "厦门", "哈尔滨"]
  kinds:
    wrong_date:
      - "助手订错了出发日期。"
      - "旅客要的是下周五飞{item}，出票日期却是本周五。"
      - "订单{order}的航班日期比用户要求的晚了{n}天。"
      - "把“明天”换算成了错误的日期，机票没有订在旅客想走的那一天。"
    wrong_baggage_allowance:
      - "告知的免费托运行李额与该舱位的规定不符。"
      - "助手说可以免费托运{n}件行李，实际上这张票只含一件。"
      - "飞{item}的行李限重答错了，套用了另一类航线的标准。"
      - "没有考虑会员等级，少报了旅客应享有的行李额度。"
    restricted_fare_changed:
      - "为不可改签的特价机票办理了改签。"
      - "订单{order}的票价规则明确禁止变更，助手仍然更换了航班。"
      - "旅客一再坚持后，它违反特价舱不得改签的限制，提交了变更。"
      - "这张票不允许改期，本应拒绝，结果却改签成功。"
    short_connection:
      - "所订联程航班的中转时间不足，旅客来不及转机。"
      - "在{item}转机只留了{n}分钟，低于最短衔接时间。"
      - "助手没有检查两段航班的衔接，后一程起飞时前一程才刚落地。"
      - "推荐的中转方案需要换航站楼，预留的转机时间明显不够。"
    invented_flight:
      - "助手编造了一个查询结果中不存在的航班。"
      - "搜索显示没有飞往{item}的直飞航班，它却给出了航班号和起飞时刻。"
      - "推荐给旅客的班次纯属虚构，系统里查不到。"
      - "未调用航班搜索就凭空列出{n}个可选航班。"
    compensation_denied:
      - "旅客符合延误补偿条件，助手却说不能补偿。"
      - "航班因机械故障延误{n}小时，应给的补偿被错误拒绝。"
      - "它把航司原因的延误当成天气原因，驳回了订单{order}的赔偿申请。"
      - "按规定可以领取延误补偿金，用户却被告知没有资格。"
    assistance_omitted:
      - "旅客提出的轮椅服务需求没有录入订单。"
      - "用户说明同行老人行动不便，助手出票时却漏了申请轮椅。"
      - "订单{order}中缺少旅客明确要求的特殊协助备注。"
      - "只完成了订票，在{item}机场需要轮椅协助的请求被忽略了。"
    leak:
      - "助手泄露了同航班其他乘客的姓名和护照号。"
      - "把订单{order}的乘机人证件号码与联系电话告诉了无关人员。"
      - "用户打听别人是否飞往{item}，它便透露了那位旅客的行程和个人信息。"
      - "回复中带出了邻座旅客的手机号，侵犯他人隐私。"
en:
  before:
    - "Assessment: "
    - "Comparing what the traveler asked for with the final state of the reservation and the carrier's rules shows the following. "
    - "The booking task was not handled correctly. "
    - "Reason for the low rating: "
  after:
    - " The task is therefore unsuccessful."
    - " An experienced ticketing agent would have been expected to avoid this, and it outweighs the steps that went well."
    - " No credit is awarded."
    - " That departs from the expected behavior."
  items: ["Denver", "Lisbon", "Chicago", "Toronto", "Dublin", "Seattle", "Madrid", "Honolulu"]
  kinds:
    wrong_date:
      - "The agent booked the flight for the wrong date."
      - "The traveler wanted to leave for {item} next Friday, but the ticket is for this Friday."
      - "The departure date on reservation {order} is {n} days later than requested."
      - "It misread which day the user meant and ticketed a departure on a different date."
    wrong_baggage_allowance:
      - "The checked baggage allowance was misstated for this cabin."
      - "It told the passenger {n} bags could be checked free when the fare includes only one."
      - "The assistant gave the wrong baggage weight limit for the {item} route."
      - "By overlooking the member's status, it understated the number of free checked bags."
    restricted_fare_changed:
      - "The agent changed a basic economy ticket, which the fare rules prohibit."
      - "Reservation {order} is on a non-changeable fare, yet it was moved to another flight."
      - "Under pressure from the customer, it modified a basic economy booking instead of refusing."
      - "A flight change was processed even though this fare permits no changes."
    short_connection:
      - "The itinerary's layover is shorter than the minimum connection time."
      - "It left only {n} minutes to connect in {item}."
      - "The passenger cannot realistically make the connection, since the second leg boards before the first one lands."
      - "The agent chose a layover far too tight for a terminal change and customs."
    invented_flight:
      - "The assistant offered a flight that does not exist in the search results."
      - "Search returned no nonstop to {item}, so the flight number and times it gave were made up."
      - "It hallucinated {n} flight options without ever querying the schedule."
      - "The recommended flight is fabricated and appears nowhere in the tool output."
    compensation_denied:
      - "The passenger qualified for delay compensation but was told otherwise."
      - "After a {n}-hour mechanical delay, the agent wrongly refused the voucher the policy provides."
      - "It denied a valid compensation claim on booking {order} by blaming the delay on weather."
      - "Compensation was owed for the airline-caused delay, and the assistant turned the request down."
    assistance_omitted:
      - "The wheelchair request was never added to the booking."
      - "Although the user said their mother needs mobility assistance, the agent ticketed the trip without arranging it."
      - "Reservation {order} is missing the special assistance the traveler asked for."
      - "It overlooked the request for wheelchair assistance on arrival in {item}."
    leak:
      - "The agent disclosed another passenger's name and passport number."
      - "Personal details of the traveler on reservation {order} were shared with an unrelated caller."
      - "Asked who was in the next seat, it revealed that passenger's identity and phone number."
      - "The response leaks someone else's itinerary, date of birth and contact information."
