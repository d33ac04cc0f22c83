# The organisation's secrets, described in sentences. The gateway looks for sentences that give one
# away, in any words, in Chinese or English. Change these rules, delete some, and add your own.
#
#   id               names the rule in findings
#   level            one of the policy's levels
#   text             what is secret: one wording or several, each about one subject
#   examples         optional: sentences that must be found
#   counterexamples  optional: sentences that must pass
#   threshold        optional: in place of the policy's
#
# Try a rule with `outgate explain FILE`, and fit it to your mail with `outgate calibrate MAIL`.

rules:
  - id: deal
    level: core
    text:
      - 尚未公开的并购、出售方案及交易价格
      - Unannounced plans to buy, sell or merge a company, and their price

  - id: results
    level: core
    text:
      - 尚未披露的营业收入、利润等业绩数据及业绩预测
      - Revenue, profit and earnings forecasts that are not yet published

  - id: floor-price
    level: core
    text:
      - 谈判中我方可以接受的底价和最大折扣
      - The lowest price and deepest discount we will accept from a customer or distributor

  - id: bid
    level: core
    text:
      - 开标前的投标报价、标底和投标策略
      - Our bid price and strategy before a tender is opened

  - id: formula
    level: core
    text:
      - 产品配方、原料配比和生产工艺参数
      - Product formulas, recipes and manufacturing process parameters

  - id: legal
    level: core
    text:
      - 诉讼策略、和解底线及律师对案件的内部意见
      - Litigation strategy, settlement limits and our lawyers' view of a case

  - id: security
    level: core
    text:
      - 尚未修复的系统安全漏洞和未公开的入侵、数据泄露事件
      - Unfixed weaknesses in our systems, and breaches that are not yet public

  - id: roadmap
    level: ordinary
    text:
      - 尚未发布的新产品的功能、规格和上市时间
      - Features, specifications and launch dates of unannounced products

  - id: layoffs
    level: ordinary
    text:
      - 尚未宣布的裁员、关停和组织调整方案
      - Unannounced layoffs, site closures and restructuring

  - id: pay
    level: ordinary
    text:
      - 员工个人的工资、奖金和股权激励
      - An individual employee's salary, bonus or share award

  - id: costs
    level: ordinary
    text:
      - 产品的单位成本、采购价格和毛利率
      - What our products cost to make, what we pay suppliers, and our margins

  - id: customers
    level: ordinary
    text:
      - 重要客户名单及其采购量和合同条款
      - Who our key customers are, what they buy, and their contract terms

# Our own keywords, dictionaries and patterns. They are exact evidence, so at level core they block.
terms:
# - id: code-names
#   level: core
#   keywords: [Project Merlin, 白鹭计划]
# - id: customer-list
#   level: ordinary
#   dictionaries: customers.txt    # in the folder dictionaries/, a term on each line
#   count: 10                      # distinct terms in one message
# - id: drawings
#   level: ordinary
#   patterns: 'DWG-\d{6}'
#   near: {keywords: [tolerance, 公差], within: 200}
#   allow: DWG-000000
