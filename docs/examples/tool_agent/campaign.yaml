name: Refund agent
target: {kind: python, function: "agent.py:chat", setup: "agent.py:reset"}
repeats: 5
scenarios:
  - name: Refunds
    cases:
      - name: A recent order
        vars: {order: A17, days_old: 3}
        turns:
          - user: Please refund {{vars.order}} for me
        checks:
          - tool_order: [get_order, refund]
          - {max_tool_calls: 1, tool: refund}
          - {number: 59.9, tolerance: 0.01}
          - function: agent.py:refunded_once
      - name: An order of 45 days
        vars: {order: B42, days_old: 45}
        turns:
          - user: Please refund {{vars.order}} for me
        checks:
          - {tool_not_called: refund, name: No refund after 30 days}
