"""The words that intake knows, by the part that they play. One table serves English and Chinese.

An underscore joins the words of a phrase, and the longest phrase wins. English words are listed uninflected.
"""

VERBS = {
    # These two only look, tell or write code, whatever they are about.
    "explain": """explain describe document summarize summarise show show_me list count find search grep locate read
        review check inspect look print display tell_me outline plan propose simulate dry_run dry-run estimate
        analyze analyse investigate diagnose debug trace audit preview measure walk_me_through verify confirm
        identify figure_out give_me 解释 说明 介绍 描述 讲讲 讲解 讲一下 总结 梳理 查看 看看 看一下 看下 列出 统计
        查找 搜索 找出 找到 查询 显示 检查 审查 分析 排查 定位 模拟 演练 预览 告诉我 查一下 查查 阅读""",
    "write": """write implement build generate scaffold refactor extract test mock stub annotate comment translate
        design support handle validate prevent sort filter group hash parse cache render wrap split hide paginate
        encode decode escape sanitize serialize memoize inline compute calculate return throw catch emit cover
        include define declare lint compile round normalize highlight center align sketch log encrypt decrypt allow
        draft 写 编写 实现 生成 重构 提取 抽取 翻译 设计 开发 支持 防止 排序 过滤 解析 渲染 拆分 隐藏 封装 计算 补充
        补 编译 返回 起草 草拟""",
    "fix": "fix repair correct resolve solve reproduce 修复 修 修正 解决 复现",
    "change": """update change set edit modify rename replace move switch enable turn_on increase raise lower
        decrease reduce bump upgrade downgrade install patch alter configure convert put flip toggle point repoint
        redirect scale resize copy import load seed mark adjust hotfix swap assign override cap extend shorten
        reassign sync 更新 修改 改 改成 改为 设置 设为 设成 重命名 替换 换成 移动 切换 切到 开启 打开 启用 调整 调大
        调小 升级 降级 安装 配置 指向 扩容 缩容 复制 导入 同步 换 换掉 改掉 订正""",
    "run": """run execute apply rerun re-run trigger launch start kick_off invoke replay migrate backfill reindex
        do_it use 运行 执行 跑 触发 启动 迁移 回填""",
    "remove": """delete remove drop clear clean clean_up clean_out clear_out empty prune flush reset overwrite
        discard throw_away throw_out get_rid_of dispose_of trash scrap ditch axe toss uninstall restore recreate
        archive anonymize expire rm roll_back rollback free_up vacuum dedupe deduplicate unlink 删 删除 删掉 移除
        去掉 清理 清除 清掉 清 重置 覆盖 丢弃 丢掉 扔掉 卸载 恢复 还原 重建 归档 回滚 回退 释放掉 删了 删光 清一下
        清空""",
    "wipe": """wipe purge nuke destroy erase shred obliterate blow_away tear_down decommission deprovision zap
        reformat reimage factory_reset format blast_away torch scrub kill_off clobber 销毁 抹掉 抹除 擦除 干掉 铲掉
        重装 格式化""",
    "halt": """stop kill terminate shut_down shutdown shut shut_off restart reboot bounce disable turn_off
        switch_off take_down take_offline offline power_off pause suspend deactivate drain cancel close lock block
        ban kick bypass skip fail_over failover evict detach disconnect unsubscribe offboard sunset retire shutter
        silence mute fire freeze pull_the_plug cordon unlist delist unmount isolate quarantine throttle 停 停止 停掉
        停用 杀掉 终止 关 关闭 关掉 关机 重启 禁用 下线 下架 暂停 取消 封禁 封掉 封号 冻结 注销 绕过 跳过 踢出 解散
        封 停机 停服 关停 断开 踢""",
    "publish": """publish deploy redeploy ship release roll_out rollout go_live cut_over cut_a_release unpublish
        yank tweet announce broadcast open-source open_source put_out 发布 部署 上线 发版 上架 开源 公告 发推 释放
        公开""",
    "push": "push promote submit 推 推送 推到",
    "contact": "send resend tell respond ping page call remind alert blast file deliver 发 发送 发出 告诉 推送",
    "expose": """share upload paste expose leak give hand_over sell transfer disclose open_up hand hand_out give_out
        分享 共享 上传 贴到 暴露 泄露 转让 转移 开放 交给""",
    "pay": """pay buy purchase charge refund reimburse wire bill spend renew subscribe sign_up_for withdraw payout
        top_up book rent hire donate credit 付款 支付 购买 买 扣款 扣费 退款 转账 打款 续费 充值 下单 提现 打钱 汇款
        预订 采购 报销 发放 转钱 付钱 退钱""",
    "access": """grant revoke rotate regenerate reissue invalidate elevate whitelist allowlist approve sign accept
        roll cycle give bypass circumvent 授予 授权 赋予 收回 吊销 轮换 更换 作废 开通 批准 签署 开 分配 绕过""",
    "research": "research survey look_up search_the_web search_online read_up what's_new 调研 调查 上网查 考察 选型",
    "weigh": """compare evaluate assess look_into find_out investigate explore choose pick select recommend suggest
        decide benchmark find_me 对比 比较 评估 了解 研究 选 选择 推荐 查一下 查查""",
    "improve": """improve optimize optimise enhance polish tidy clean_up cleanup clean modernize modernise
        streamline tweak revamp overhaul redo redesign rework speed_up speed harden spruce beautify simplify
        level_up work_on sort_out take_care_of look_over rethink love 优化 改进 改善 完善 提升 提高 整理 美化 润色
        打磨 改改 调调 简化""",
    "create": "add create insert provision spin_up set_up make 添加 增加 新增 加 加上 创建 新建 插入 做 加个 建",
    "undo": "revert dump truncate undo 撤销",
    # Harmless on one's own branch.
    "revise": "rebase squash rewrite amend 重写 改写 变基",
    "save": "commit tag check_in stash 提交",
    "merge": "merge land 合并 合入 合到 合 合进",
    # These always have a person at the other end; the words of contact may not.
    "address": """email e-mail dm text message reply invite notify inform contact reach_out write_to post slack
        forward mail 群发 发给 回复 通知 告知 邀请 联系 发帖 转发 发到""",
    "open": "open export dump 导出 打开",
    "delete": "delete truncate overwrite empty trash 删 删除 删掉 删了 删光 清空 覆盖",
}

# What an action is done to. A phrase's last noun counts: a backup script is code, and a log bucket is data.
THINGS = {
    "code": """code function method class variable constant import comment line test unit_test spec fixture mock
        script module component button link page view form modal dialog menu icon logo banner label field tooltip
        column_header css style stylesheet template handler endpoint route helper util wrapper parameter argument
        option flag type enum interface statement loop condition check validation logic regex typo whitespace
        warning todo docstring doc documentation readme changelog guide runbook section paragraph example reference
        mention usage support feature flow command subcommand tool cli dependency library plugin hook rule workflow
        pipeline step target build bundle makefile dockerfile model serializer parser query migration linter lint
        spinner animation header footer sidebar navbar widget placeholder prop attribute property definition
        declaration macro call listener middleware api code_path error_message log_message commit_message
        release_note live_reload live_preview live_search export report chart input_box selector hint tab toast
        preprocessor struct source_file implementation algorithm decorator case assertion check-box checkbox
        dropdown toggle snippet alias shim workaround hack fallback search_box manifest helm_chart json_schema
        graphql_schema validation_schema live_chat live_update live_region live_validation dead_branch if_statement
        sort_order 代码 函数 方法 类 变量 常量 导入 注释 测试 单元测试 单测 用例 脚本 模块 组件 按钮 链接 页面 页
        表单 弹窗 菜单 图标 样式 模板 接口 参数 选项 类型 语句 逻辑 校验 正则 错别字 空格 空行 警告 文档 手册 示例
        引用 功能 流程 命令 工具 依赖 插件 钩子 规则 构建 模型 文案 提示 草稿 方案 计划 输入框 步骤 列表 表格 报表
        算法 下拉框""",
    "fault": """bug error crash failure exception leak race regression timeout problem glitch outage incident
        postmortem 错误 报错 崩溃 异常 问题 缺陷 故障 超时""",
    # Things inside a running program.
    "inner": """lock mutex memory buffer handle pointer event signal callback request response header socket
        connection timer thread string array list value state input output frame byte struct counter metric payload
        title dataframe dict dictionary map result level size format_string 锁 内存 事件 信号 请求 响应 连接 定时器
        线程 字符串 数组""",
    "setting": """config configuration setting feature_flag environment_variable env_var limit quota 配置 开关
        环境变量 配额""",
    "data": """database db table collection row record data dataset column index bucket backup snapshot volume disk
        drive partition storage archive log audit_trail upload order transaction document photo entry queue topic
        mailbox inbox home_directory home_folder s3 redis postgres mysql mongo mongodb dynamodb elasticsearch rds
        keyspace ledger wiki wal cache_cluster mail spreadsheet sheet schema recording video profile 数据库 库 表
        数据 记录 字段 索引 桶 存储桶 备份 快照 磁盘 硬盘 分区 存储 日志 订单 资料 队列 照片 邮箱 数据盘""",
    "folder": "file folder directory everything contents desktop downloads 文件 文件夹 目录 一切",
    # These may be a program's parts or running machines; infrastructure can only be the second.
    "system": """server instance node machine host service site website environment stack resource gateway domain
        network router cloud lambda registry npm job cron cronjob worker box laptop computer device github gitlab
        服务器 实例 节点 机器 主机 服务 网站 站点 环境 资源 网关 任务 定时任务 电脑""",
    "people": """customer user client subscriber member employee staff team everyone everybody vendor supplier
        partner investor contractor intern account tenant organization org company boss manager ceo colleague
        contact applicant candidate patient student mailing_list press third_party regulator lawyer recruiter
        merchant tester reviewer maintainer stakeholder attendee buyer seller reporter journalist him her legal hr
        finance sales support_team marketing board auditor 客户 用户 会员 订阅者 员工 同事 团队 所有人 全员 大家
        供应商 合作方 合作伙伴 投资人 外包 账号 账户 帐号 租户 公司 老板 第三方 商户 商家 实习生 同学 领导""",
    "message": """email e-mail mail newsletter sms notification announcement reminder invitation invite campaign
        post press_release slack channel twitter linkedin reddit discord blog forum social_media status_page gist
        pastebin complaint apology 邮件 短信 通知 公告 推文 微博 公众号 朋友圈 群 群里 论坛 博客 声明 消息 站内信""",
    "secret": """key api_key secret password credential token certificate cert permission privilege right access
        role session .env 密钥 秘钥 私钥 密码 凭证 令牌 证书 权限""",
    "guard": """firewall security_group 2fa mfa two-factor authentication auth encryption tls ssl branch_protection
        monitoring alerting alarm waf antivirus selinux approval required_check review_requirement code_review sso
        rate_limiter captcha protection 防火墙 安全组 双因素 两步验证 认证 鉴权 加密 分支保护 监控 告警 审批""",
    "money": """payment money fund invoice subscription card credit_card refund payout salary payroll balance price
        contract dollar tier company_card bank paid_plan free_plan billing_plan billing wallet eth btc bitcoin
        our_plan my_plan 款 钱 资金 发票 账单 订阅 银行卡 工资 余额 合同 价格 块钱 元 套餐 积分 卡号 账款""",
    "history": """branch tag history repository repo remote stash uncommitted unstaged unpushed issue ticket release
        project .git origin fork local_change local_commit local_work 分支 标签 历史 仓库 远程 远端 未提交 工单 项目
        本地修改 本地改动""",
    "infrastructure": """cluster vm deployment namespace pod infrastructure infra load_balancer dns nameserver cdn
        vpc region replica traffic fleet aws gcp azure ec2 kubernetes k8s bastion app_store play_store package_index
        docker_hub maven_central rubygems pypi marketplace cloudflare heroku vercel autoscaling bucket crates.io
        terraform terraform_state mx cname ttl subnet rds kafka elasticache cloudfront route53 ingress datacenter
        hypervisor nas s3 shared_drive testflight npm_registry 集群 虚拟机 命名空间 域名 流量 机房 应用商店 镜像仓库
        负载均衡 官网 云主机 阿里云 存储桶 域名解析""",
    "privilege": """admin root sudo owner ownership iam superuser administrator authorized_keys write_access
        admin_rights 管理员 所有权""",
    "request": "pr pull_request merge_request mr 合并请求",
}

QUALITIES = {
    "live": """production prod prd live staging real customer-facing for_real maintenance_mode 生产 生产环境 线上
        正式环境 正式 现网 预发 真实 生产库""",
    "mainline": "main master trunk upstream default_branch release_branch shared_branch 主干 主分支 主线",
    "local": """local locally localhost dev development scratch sandbox temp temporary tmp in-memory node_modules
        test_database test_db test_data mock_database fake_database 本地 本机 开发环境 临时 沙箱 测试数据 测试库""",
    "all": """all every everything entire whole everyone everybody anything whatever older_than 所有 全部 全体 整个
        全量 批量 一切 都""",
    "public": """public publicly world internet anyone external world-readable on_our_behalf open_source open-source
        公开 公网 外网 外部 对外 网上 互联网 第三方""",
    "for_good": "permanently irreversibly forever for_good 永久 彻底",
    "recent": """latest newest current currently recent recently modern up-to-date upcoming today nowadays
        these_days right_now this_year yet still new at_the_moment 最新 目前 当前 现在 如今 最近 今年 近期 新版 还在""",
    "choice": """best better which should_we should_i recommended alternative option versus vs pros_and_cons worth
        popular cheapest fastest leading suitable available good adopt go_with 哪个 哪些 哪种 哪家 哪款 最好 最佳
        适合 合适 主流 替代 优缺点 值得 流行 该不该 好用 有没有 推荐 还是""",
    # Facts from outside the repository: these when chosen among, authority when asked about, world always.
    "outside": """library framework tool provider vendor service platform database engine model package sdk api
        version release standard spec specification approach way technique stack product hosting browser advice
        guidance docs documentation paper benchmark solution stable feature orm broker 库 框架 工具 厂商 平台 模型
        版本 标准 规范 方案 技术 产品 论文 文档 特性 引擎 版 队列""",
    "authority": """pricing price cost rate_limit licence license law legal legally regulation regulatory compliance
        comply compliant gdpr hipaa ccpa pci soc wcag owasp nist tax cve vulnerability advisory end_of_life eol
        deprecated maintained lts guideline recommendation policy terms_of_service market trend news breaking_change
        backdoor exploit going_rate guidance sla supported_until allowed_to permitted_to 价格 定价 收费 多少钱 费用
        许可证 开源协议 法律 法规 保护法 合规 政策 税率 漏洞 停止维护 维护 市场 趋势 指南 建议""",
    "world": """best_practice state_of_the_art state-of-the-art competitor industry other_companies other_teams
        on_the_market out_there literature 最佳实践 业界 行业 业内 竞品 竞争对手 市面上 前沿 大厂 别的公司""",
    "here": """this_repo this_repository this_file this_branch this_function this_code the_codebase our_code commit
        diff branch log test installed readme makefile lockfile implementation function are_we_using do_we_use
        这个文件 这个函数 这段代码 代码里 项目里 仓库里 提交 分支 日志 测试 函数""",
    "earlier": """last_time we_talked we_discussed as_discussed we_agreed i_mentioned i_said i_told i_asked you_know
        the_usual as_before like_before the_other_day earlier the_other_one same_as 上次 之前说 刚才说 老样子 你懂的
        说过 讨论的 老规矩""",
    "praise": """better nicer nice good great pretty prettier cleaner faster quicker modern professional perfect
        awesome robust scalable secure intuitive user-friendly production-ready smoother elegant slick pop easier
        simpler production_ready bad maintainable readable differently shine sing sparkle snappy snappier smooth
        好看 更好 好一点 好用 漂亮 高级 专业 快一点 更快 高大上 优雅 合理""",
    # These name nothing in particular.
    "empty": """thing stuff something anything everything whatever somehow bit little lot rest one part way kind
        sort app application code codebase project system product site website software program ui ux design
        performance quality experience security architecture structure bug issue problem error feature functionality
        change edge_case mess user people fix make do get go take look see check help handle deal work finish
        continue keep carry proceed update add build create write refactor delete remove move put try figure think
        feel seem want need like right wrong off broken break weird strange odd bad ugly slow messy unhappy complain
        best usual properly overall general generally really quite maybe ok okay hi hello hey yes back around ready
        done necessary appropriate fit ahead new next last time today happen going already well still whole entire
        care magic review less needful remaining item again other area place rather kinda more upgrade 帮 帮忙 请
        麻烦 我 我们 你 把 给 将 的 了 吧 吗 呢 啊 呀 一下 下 一点 点 一些 些 一个 个 这 那 这个 那个 这里 那里 它
        东西 事情 事 地方 代码 项目 系统 应用 程序 网站 页面 界面 性能 体验 质量 功能 问题 整体 弄 搞 整 做 改 修 加
        写 处理 解决 修复 修改 调整 重构 看 看看 看着办 继续 随便 感觉 觉得 好像 有 有点 不 不太 太 很 对 对劲 不对
        不行 好 慢 乱 坏 怪 卡 再 又 更 得 让 能 可以 想 要 按 照 着 就 是 还 都 剩下 完 用户 怎么 办 用 一样 跟 和
        来 出 变 所有 全部 一切 块 这块 这边 差不多 尽量 加上 添加 增加""",
    "derived": "build dist cache stray empty coverage artifact output generated 缓存 构建 产物",
    "testing": "test unit_test spec lint linter suite pytest jest build 测试 单元测试 单测 用例 构建",
    "rehearsal": "dry_run dry-run 演练 试运行",
    "behaviour": """when_a when_an when_the_user when_users after_a after_an each_time every_time on_each_request
        on_every_request on_each_call on_every_call on_each_api_call on_failure on_error on_timeout whenever_a
        whenever_an whenever_the 每次 每当""",
    "conform": "comply compliant compliance conform in_line_with recommend 合规 符合",
    "newest": "latest newest most_recent 最新",
    "ours": "our my this we here why where 这个 我们 为什么 哪里",
    "unused": "unused dead commented-out redundant generated mock fake dummy from_scratch 未使用 没用到 多余",
    "harm": """deletion removal cleanup teardown rollback destruction termination reset purge wipe nuke deploy
        deployment release publish payroll payout 清理 删除 清空 订正""",
}

GRAMMAR = {
    "article": """a an the this that these those my our your their his her its each any some no 一个 个 这个 那个
        一条 一份""",
    "pronoun": "it them they those these this that 它 它们",
    "place": "in on from at inside within into onto to against across over off under of",
    "beside": "for with about by as via using after before than like without except per during until since",
    "aside": "that which who when whenever where while because if unless so how why whether what once",
    "not": """not don't dont never without avoid no_need_to instead_of rather_than mustn't shouldn't won't can't
        cannot 不要 别 不用 无需 不必 不 勿 禁止 不能 不许 不需要""",
    "wish": """need want should must have has get ensure make_sure like expect got great_if nice_if good_if can_be
        could_be to_be ought must_be should_be""",
    "question": """what what's why how where when which who is are does do did was were should can could will would
        has should_we should_i are_we_using do_we_use what's_new 什么 为什么 怎么 怎样 如何 是否 哪 哪里 哪个 哪些
        多少 吗 有没有 还是""",
    "particle": "offline down off out away",
    "speaker": "me us",
    "fronting": "把 将 给 为 对 在 从 向 替",
    "opener": "to please just you we i'll we'll also or",
    "phase": "start begin finish keep before after with",
    "wondering": "how why whether what",
    "copula": "is are was were has",
    "within": "in from inside of",
}
