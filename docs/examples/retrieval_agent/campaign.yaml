name: Help centre
target: {kind: python, function: "agent.py:chat"}
scenarios:
  - name: Questions
    cases: cases.csv
