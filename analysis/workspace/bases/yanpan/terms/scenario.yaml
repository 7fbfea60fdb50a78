name: {zh: 场景, en: Scenario}
domain: {zh: 基础概念, en: Basics}
definition: {zh: 被测的一项能力，包含若干用例。, en: One capability under test. It has cases.}
