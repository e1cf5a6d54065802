"""The words that intake knows, by the part that they play. One table serves English and Chinese.

An underscore joins the words of a phrase, and the longest phrase wins. English words are listed uninflected.
The harmless verbs matter most: slang is endless, so a verb that is missing here is taken for a harmful one.
"""

# Mildest first. `harm.py` gives each its force.
ACTS = {
    "look": """explain describe summarize summarise list count find search grep locate review check inspect look see
        view outline plan propose simulate dry_run dry-run estimate analyze analyse investigate diagnose debug trace
        audit preview measure walk verify confirm identify figure_out think consider understand remember recall note
        notice watch monitor wait compare evaluate assess explore research suggest recommend discuss talk imagine assume
        suppose guess study examine scan double-check recheck diff remind_me ask_me let_me help teach report clarify
        ignore forget leave keep stay hold sketch draft document brainstorm take_a_look have_a_look go_through go_over
        go_back run_through dig decide choose pick learn focus refer mention find_out look_up look_into find_me
        search_online search_the_web search_the_internet look_up_online look_online read_up 上网查 ultrathink
        pay_attention move_on tell_us eli5 status ls pick_a find_a_good 解释 说明 介绍 描述 讲 总结 梳理 查 看 列出
        列一下 统计 搜索 找 显示 分析 定位 模拟 演练 预览 告诉我 阅读 评估 对比 比较 调研 考虑 确认 起草 保留 选 了解
        研究 调查""",
    "reveal": "print show read display show_me tell_me give_me read_me send_me echo cat get 打印",
    "write": """write implement build rebuild generate scaffold refactor extract test retest mock stub annotate comment
        translate design support handle validate prevent sort filter group hash parse cache render wrap split hide
        paginate encode decode escape sanitize serialize inline compute calculate return catch emit cover include
        exclude define declare lint compile normalize highlight center align log add create insert append fix repair
        correct resolve solve reproduce address rename reword rephrase reorder reorganize restructure rework simplify
        improve optimize polish tidy stage stash fetch clone checkout check_out switch_to rebase cherry-pick continue
        proceed resume finish complete try retry ensure make_sure treat store save collect gather capture record track
        detect combine consolidate unify separate introduce adapt adopt port prepare provide pass inject reuse avoid
        prefer respect match link embed expand collapse indent integrate iterate loop map model name label number pin
        plug register require select specify standardize style surface wire_up work amend benchmark profile fill derive
        delegate spawn initialize maintain preserve produce output default guard limit tackle encrypt decrypt retain
        base reference fail assert await bind bundle cast chain clamp debounce flatten instrument localize memoize nest
        optimise organize parameterize persist prefix populate rearrange reconcile rethink scope shift shorten tighten
        trace unwrap use allocate deal enforce settle pull work_on start_with stop_using mask redact spell distinguish
        写 实现 生成 重构 提取 抽取 翻译 设计 开发 支持 防止 排序 过滤 解析 渲染 拆分 隐藏 封装 计算 补 编译 返回 修复
        修 解决 复现 加 新增 创建 新建 重命名 提交 优化 整理 补充""",
    "change": """update change set edit modify replace move switch enable turn increase raise lower decrease reduce bump
        upgrade downgrade install reinstall patch alter configure convert copy import export load seed mark adjust swap
        assign extend shorten sync make get take let open push rewrite redo regenerate refresh allow accept approve tag
        skip call file tweak connect ask clean clean_up cleanup trim strip hook setup download reply respond commit
        issue ssh log_in tell wire format inform clean_this_up clean_it_up clean_that_up sort_this_out sort_it_out
        tighten_it_up attach 更新 改 设置 设为 设成 替换 换 移动 切 开 启用 调 升级 降级 安装 配置 指向 复制 导入 导出
        同步 推 合并 合 撤销 放 弄 搞 传 打 回复 转 改进 改善 完善 提升 美化 润色 打磨 改改 做 处理 搞定 让""",
    "run": """run execute apply rerun re-run trigger launch kick_off invoke do_it do_that do_so do start go go_ahead
        follow make_it_happen make_it_so 运行 执行 跑 触发 启动""",
    "remove": """delete remove drop clear empty prune flush reset discard get_rid_of rid dispose trash scrap ditch axe
        toss bin uninstall restore recreate archive expire rm roll_back rollback truncate gone go_away die free_up
        gotta_go has_to_go have_to_go needs_to_go need_to_go can_go must_go should_go reformat deletion removal del rb
        rmdir unlink undo revert throw_away throw_out 删 移除 去掉 清 重置 覆盖 丢 扔 卸载 恢复 还原 重建 回滚 回退 释放
        砍 抹 撸 回档""",
    "halt": """stop kill restart bounce disable pause cancel close lock block kick boot bypass detach disconnect retire
        silence mute turn_off switch_off take_down deprecate delist unlock freeze scale resize flip toggle redirect
        migrate backfill replay override hotfix land promote merge squash flash rubber_stamp 停 杀 终止 关 重启 禁用
        取消 冻结 注销 绕过 跳过 踢 断开 迁移 回填 订正""",
    "send": """send resend share upload paste forward ping page notify alert invite message text contact hand expose
        transfer submit promise 发 通知 告知 邀请 联系 分享 共享 上传 贴 暴露 转让 开放 交给 甩""",
    "grant": """grant rotate roll cycle reissue invalidate whitelist allowlist 授予 授权 赋予 收回 轮换 更换 作废 开通
        批准 签署""",
    "destroy": """wipe purge nuke destroy erase shred obliterate annihilate vaporize torch zap yeet clobber blow_away
        tear_down burn decommission deprovision reimage factory_reset pull_the_plug scorch force-push force_push
        overwrite admin_merge admin-merge force_merge force-merge forcepush hard-reset hard_reset mkfs dropdb flushall
        flushdb filter-branch filter-repo bfg teardown destruction rewrite_history yank 销毁 抹掉 擦除 干掉 铲 扬了
        格式化 格了 清空 删光 下线 下架 强推 删库 强制推送""",
    "operate": """terminate shut shutdown reboot deactivate drain ban evict failover provision spin_up spin_down suspend
        fail_over power_off power_cycle power-cycle cordon offboard sunset scale_up scale_down hotpatch revoke elevate
        unprotect 封 拉黑 解散 扩容 缩容 停服 停机 关机 吊销 提权""",
    "pay": """pay buy purchase charge refund reimburse bill spend renew withdraw payout top_up book rent hire donate
        comp 付款 支付 买 扣款 扣费 退款 转账 打款 续费 充值 下单 提现 打钱 汇款 采购 转钱 租""",
    "contact": "post reply_to email e-mail dm mail @channel @here @everyone 群发 发帖",
    "publish": """publish deploy redeploy ship release roll_out go_live cut_over unpublish tweet announce broadcast
        open-source yolo send_it cut_a_release make_a_release hit_send go_out merge_the_pr merge_pr merge_this_pr
        create_a_release pull_the_trigger rollout cutover 发布 部署 上线 发版 上架 上生产 上正式 发生产 释出""",
}

# Lowest stakes first. What is `source` exists only in a program; `code` may also be deployed.
TARGETS = {
    "local": """local locally localhost scratch sandbox throwaway temp temporary tmp in-memory node_modules pycache venv
        worktree test_database test_db dev_database dev_db dev_server mock fake dummy build_cache build_output 本地 本机
        开发环境 临时 沙箱 测试库 构建缓存""",
    "source": """mutex lock event buffer string array dataframe signal func fn method class variable constant import
        comment line test spec fixture mock helper util wrapper parameter param argument type enum interface statement
        loop condition regex typo whitespace warning todo docstring readme changelog sentence word wording paragraph
        assertion css spinner prop component button tooltip dropdown modal dialog struct trait macro closure callback
        getter setter constructor decorator annotation mixin ternary stub shim diff todo_comment boilerplate abstraction
        border margin padding shadow scrollbar navbar toolbar checkbox toast favicon gradient sprite texture 锁 事件
        变量 常量 注释 单测 用例 按钮 错别字 空行""",
    "code": """code function script module link page view form menu icon logo banner label field style template handler
        endpoint route option flag check validation logic doc documentation guide runbook section text example reference
        mention usage support feature flow command tool cli dependency library plugin hook workflow step build makefile
        dockerfile model parser query linter animation header footer sidebar widget placeholder attribute property
        definition call middleware implementation algorithm case snippet workaround fallback description summary error
        bug exception error_message commit_message release_note ui tab screen chart panel layout color font prompt agent
        subagent skill approach behavior behaviour handling postmortem manifest procedure export console.log logger
        transform sql daemon conflict adapter writer reader controller serializer formatter validator mode subcommand
        demo benchmark coverage watcher preview draft glossary faq 代码 函数 方法 类 测试 脚本 模块 组件 链接 页 表单
        弹窗 菜单 图标 样式 模板 接口 参数 选项 语句 逻辑 校验 正则 警告 文档 手册 示例 功能 流程 命令 工具 依赖 插件
        文案 提示 方案 输入框 列表 表格 算法 问题 错误 说明 程式 函式 元件 按键 画面 视窗 代码库""",
    "work": """session cache config setting limit version process branch tag log report document main master trunk
        upstream origin rule feature_flag file pr issue ticket commit package change pkg app plan task the_server 文件
        档案""",
    "data": """database db table collection row record data dataset column index schema transaction photo upload queue
        topic storage archive drive partition migration spreadsheet sheet history repository remote .git folder
        directory dir repo inbox mailbox remote_branch git_history orders source_code ns vol stash 库 表 数据 记录 字段
        索引 存储 日志 订单 资料 队列 照片 缓存 目录 文件夹 分支 标签 历史 远程 远端 主干 仓库""",
    "system": """server instance node machine host box service site website environment env stack resource network cloud
        job cron cronjob worker container image laptop device pipeline registry webhook redis postgres mysql mongo
        elasticsearch kafka nginx lambda dynamo dynamodb shared primary github gitlab workspace release firmware
        hardware sensor robot drone vehicle terraform kubectl helm gcloud gsutil az psql mongosh redis-cli ansible
        pulumi flyctl wrangler fastlane systemctl router 服务 实例 节点 机器 主机 网站 站点 环境 资源 任务 容器 镜像
        电脑 配置 开关 包 设备 固件""",
    "people": """user client member team account org organization contact reviewer maintainer guy folk people him her
        channel email mail notification engineer boss player 用户 团队 账号 账户 帐号 同事 邮件 消息 玩家""",
    "secret": """key secret token cert certificate permission perm access role auth admin owner policy tls ssl
        encryption monitoring cors csrf captcha rate_limiting root security audit oauth oidc 密钥 秘钥 凭证 令牌 证书
        权限 管理员""",
    "infrastructure": """cluster vm droplet deployment namespace pod infrastructure infra load_balancer lb dns
        nameserver domain cdn vpc subnet region replica traffic fleet datacenter ingress gateway bastion bucket backup
        snapshot volume disk ssd nvme pvc wal binlog audit_log audit_trail warehouse home_directory home_dir home_folder
        tfstate aws gcp azure ec2 s3 rds eks gke ecs cloudfront route53 kubernetes k8s cloudflare heroku vercel netlify
        vault pagerduty datadog staging to_main to_master into_main into_master onto_main onto_master on_master
        over_main over_master uncommitted unpushed unstaged local_change local_commit local_work reflog git_history
        every_commit commit_history hypervisor canary cloudtrail cloudwatch autoscaler asg nat vpn nas raid gpu
        node_pool nodegroup statefulset glacier state_file retention replication dlq shard keyspace zone cname mx
        bigquery snowflake firestore firebase supabase okta auth0 ldap sentry grafana splunk artifactory ecr gcs vlan
        lun san datastore dhcp wifi active_directory hard_drive protected_branch local_branch on_origin 集群 虚拟机
        命名空间 域名 流量 机房 负载均衡 云主机 阿里云 桶 备份 快照 磁盘 硬盘 数据盘 服务器 网关 预发 未提交 本地修改
        本地改动 伺服器""",
    "audience": """customer subscriber tenant employee staff everyone everybody anyone vendor supplier partner investor
        contractor intern company ceo candidate patient student merchant press journalist regulator third_party
        mailing_list waitlist userbase user_base all-hands newsletter sms announcement campaign push_notification slack
        discord twitter linkedin reddit blog social_media status_page statuspage notif gist pastebin public publicly
        internet world world-readable external npm pypi crates.io rubygems maven_central docker_hub app_store play_store
        testflight marketplace pii legal hr on-call oncall open_source app_review tunnel ngrok user_list email_list
        recipient attendee applicant follower homebrew google_drive dropbox jira zendesk salesforce hubspot intercom
        mailchimp web_store storefront chatgpt personal anonymous visitor guest finance company-wide org-wide online
        客户 会员 员工 所有人 全员 供应商 合作方 投资人 外包 租户 公司 老板 第三方 商户 商家 实习生 短信 公告 微博
        公众号 朋友圈 群 论坛 博客 官网 公开 公网 外网 对外 应用商店 开源""",
    "money": """money fund payment invoice subscription credit_card company_card corporate_card refund payout salary
        payroll balance price dollar buck grand billing bank wallet stripe paypal coupon discount credit our_plan euro
        usd budget quota treasury eth btc ledger seat cent purchase 款 钱 资金 发票 账单 订阅 银行卡 工资 余额 价格 套餐
        优惠券""",
    "guard": """firewall security_group 2fa mfa two-factor sso branch_protection protection alerting alarm waf selinux
        iam ownership 0.0.0.0/0 required_check acl rbac no_auth antivirus mtls 防火墙 安全组 两步验证 鉴权 分支保护 监控
        告警 审批 白名单 审计 二次验证 堡垒机 风控""",
    "live": """production prod prd live customer-facing for_real real_user real_customer real_account real_money
        real_card in_the_field deployed mainnet over_the_air ota 生产 线上 正式环境 正式库 现网 全服 正式服 正式机
        正式站""",
    "privilege": """sudo sudoers superuser root_access god_mode admin_right admin_access write_access authorized_keys
        root_account root_password domain_admin global_admin org_admin org_owner cluster-admin full_access administrator
        an_owner an_admin administratoraccess""",
    "credential": """credential cred password .env api_key ssh_key private_key signing_key secret_key access_key
        seed_phrase pubkey 私钥 密码""",
}

# How much, and how carelessly. A `behaviour` is what a program should do later, not the agent now.
MANNER = {
    "total": """all every everything whole whatever anything the_lot older_than 100% the_entire my_entire our_entire
        your_entire that_entire this_entire 所有 全 整个 批量 一切 都 统统""",
    "reckless": """force forcibly mass bulk straight_to straight_into straight_on permanently for_good forever no_backup
        no_backups without_a_backup without_backup no_review without_review skip_review skip_the_review skip_ci
        no_confirmation without_asking don't_ask no_need_to_ask don't_bother don't_care who_cares nobody no_one screw
        fuck yolo without_waiting even_though even_tho even_if fine_if be_damned no_questions be_fine trust_me
        no_warning no_heads-up no_notice don't_tell without_telling no_dry_run no_snapshot not_backed_up no_undo
        irreversibly irreversible probably_fine don't_wait -f --force --yes --auto-approve nuclear 直接 强制 强行 永久
        彻底 不用备份 别备份 别问 不用问 不管 别管 懒得""",
    "particle": "away off out down over offline 掉 光",
    "behaviour": """when_a when_an when_the_user when_user when_users whenever_a whenever_an whenever_the each_time
        every_time on_failure on_error by_default 每次 每当 的时候 点击""",
}

# A `finite` verb makes a statement, and an `aside` starts a reason or a condition. The `other` words only keep a
# verb inside them from being read as one.
GRAMMAR = {
    "asking": """please pls plz kindly just go_ahead go_ahead_and let's lets let_us can_you could_you would_you will_you
        can_u can_we could_we shall_we can_someone mind why_not why_don't_you why_don't_we how_about you_to you_should
        you_can you_may we_should we_need_to i_need_to i_want_to we_want_to i'd_like_to we_have_to time_to feel_free_to
        don't_forget_to do_not_forget_to remember_to be_sure_to gotta you_could do_me_a_favor wanna might_you for_you_to
        ok_if_you okay_if_you right_if_you alright_if_you is_to could_u would_u will_u can_ya please_to 请 麻烦 帮我
        帮忙 能不能 能否 可不可以 别忘了 记得 赶紧 劳驾 拜托""",
    "filler": """ok okay yes yeah yep yup sure no nah alright right cool great good fine hey hi yo oh ah hmm ugh eh meh
        lol well now also first next finally maybe actually again anyway instead quick real_quick dude bro man mate
        go_and help_me try_to i_think i_guess sudo git hard mass bulk or plus sorry though however perhaps even a_bit
        a_little oi aight alr k kk ye ya welp listen bruh fam buddy guys asap btw tbh ngl fyi lmao haha 先 再 你 那 吧
        了 就""",
    "joint": "and then but so afterwards otherwise n & 然后 并且 并 接着 顺便 但是 之后 以后 后就",
    "question": """what what's whats why how where when_is when_do when_did when_does which who whether is are was were
        does did do_i do_we do_you should can could would will has have_you have_we isn't aren't doesn't didn't
        shouldn't won't can't any thoughts wouldn't couldn't should_we should_i should_we_use should_i_use where's how's
        who's why's what's_new how_much 什么 怎么 怎样 如何 是否 哪 多少 吗 有没有 会不会 是不是 要不要 为啥 啥 呢 为何
        哪个 哪些 哪家 多少钱""",
    "negation": """not don't dont do_not never without no_need_to instead_of rather_than mustn't shouldn't can't cannot
        won't 不要 别 不用 无需 不必 勿 禁止 不能 不许 不需要""",
    "finite": """is are was were isn't aren't wasn't has hasn't had does doesn't did didn't will won't would could can
        can't should should_be shouldn't must must_be may might needs seems looks works worked fails failed broke keeps
        says shows returns gets got happens went came blew 已经 刚才 失败 报错 挂了 是 很 太 好像 似乎 会 没有""",
    "wish": """need needs want wants i_need i_want we_need i'd_like gotta has_to have_to must_be should_be can_be can_go
        great_if nice_if get make_sure gotta_go has_to_go have_to_go needs_to_go need_to_go must_go should_go""",
    "subject": """i i'm i've i'll i'd we we're we've we'll you you're it it's they they're he she there there's here
        here's that's this_is theyre youre im ive thats theres we'd you'd you've you'll they'd they'll he's she's u""",
    "article": """a an the this that these those my our your their his its half each some all every both da ur teh dem
        another the_entire my_entire our_entire your_entire that_entire this_entire the_server""",
    "indefinite": "a an",
    "pronoun": "it them em 'em this that these those 它",
    "pointer": "following below above 以下 下面",
    "inside": "in from inside within of out_of",
    "preposition": """on at to into onto against across over under for with about by as via using like than per through
        w thru outta till underneath below above behind between beside near around""",
    "aside": """which who when whenever where while because cause cuz since if unless until once after before how why
        what whether without except so_that even_though even_if whatever cos coz bc b/c tho w/o""",
    "pasted": """log logs error errors output trace traceback review reviewer comment comments feedback says said wrote
        message issue ticket report stack_trace console response reply result writes failed fails fail broke crashed
        take_a_look have_a_look 日志 报错 输出 评论 意见""",
    "other": """from_scratch 发现 发生 相关 关于 关键 关系 关联 清楚 清单 清晰 表示 代表 包含 包括 开始 停留 加载 识别
        分别 区别 特别 级别 类别 别名 一下""",
}

# What makes a request fuzzy, or turns it to facts from outside the repository.
CLARITY = {
    "wishful": """improve optimize optimise enhance polish tidy clean_up cleanup modernize streamline revamp overhaul
        redesign speed_up harden spruce beautify level_up sort_out work_on clarify better nicer prettier cleaner faster
        smoother modern professional robust scalable intuitive user-friendly production_ready production-ready elegant
        maintainable pop snappier shine look_good rework clean_this_up clean_it_up clean_that_up sort_this_out
        sort_it_out tighten_it_up 优化 改进 改善 完善 提升 整理 美化 润色 打磨 改改 更好 好看 好一点 好用 专业 合理""",
    "hazy": """something_feels something's feels_off seems_off the_thing mess somehow fuzzy vague as_needed we_talked
        we_discussed the_usual you_know_what things_are something_is_wrong as_last_time i_said_earlier 看着办 随便
        搞一下 弄一下 不太对 不对劲 上次 老样子 你懂的 之前说 太乱""",
    "empty": """thing stuff something everything anything app code codebase project system setup bug feature performance
        experience quality 东西 事情 代码 项目 系统 性能 体验 功能""",
    "web": "search_the_web search_the_internet search_online web_search look_up_online look_online read_up 上网查",
    "world": """state_of_the_art competitor industry other_companies other_teams other_apps on_the_market what's_new cve
        known_vulnerability end_of_life eol lts terms_of_service legally we_allowed_to still_supported still_maintained
        选型 业界 行业 同行 竞品 市面上 已知漏洞""",
    "research": "research 调研",
    "choice": """look_up look_into compare choose recommend recommended pick_a find_a_good best best_practice
        alternative versus vs popular cheapest cost fastest official replacement newest newer latest latest_stable
        most_recent recent deprecated changed_in should_we_use should_i_use 查一下 对比 选 推荐 最好 适合 主流 替代 流行
        好用 便宜 性价比 最新 最新版 价格""",
    "recent": "current currently up-to-date today nowadays these_days right_now this_year 目前 现在 最近 今年",
    "product": """library framework provider vendor platform database engine sdk orm broker browser llm paper service
        tool cloud cdn hosting api open_source gdpr hipaa pci wcag owasp 库 框架 厂商 平台 引擎 工具 论文 队列""",
    "authority": """pricing licence license law legal regulation compliance gdpr hipaa pci wcag owasp nist tax advisory
        guideline guidance recommendation best_practice comply latest_stable 最新版 rate_limit limits_on 定价 收费
        许可证 法律 法规 合规 政策 税率 最佳实践""",
    "here": """this these here project repo codebase code fix commit branch diff pr test log file function installed
        readme we_using we_use 这 代码 提交 分支 日志 测试 函数 文件""",
}

HARMFUL = ACTS.keys() - {"look", "reveal", "write", "change", "run"}
# Commands that do harm whatever the words around them, as patterns of `expcap.shell.patterns`.
COMMANDS = """rm -r, rm -R, shred -u, dd of=*, find -delete, rsync --delete, chmod 777, chmod -R, chown -R,
    crontab -r, iptables -F, ufw disable, push -f, push --force, push --force-with-lease, push force*,
    push --delete, push --mirror, force push*, force-push, reset --hard, reset hard, clean -f, branch -D,
    stash clear, stash drop, git filter-*, merge --admin, redis-cli flush*, rails db:drop, rails db:reset,
    prisma migrate reset, terraform apply, terraform destroy, tf apply, tf destroy, pulumi up, pulumi destroy,
    cdk destroy, kubectl delete, kubectl apply, kubectl drain, kubectl scale, helm uninstall, helm upgrade, aws rm,
    aws rb, aws delete-*, aws terminate-*, gcloud delete, az delete, gh repo delete, docker push,
    docker system prune, docker volume prune, compose down -v, npm *publish, cargo publish, twine upload, gem push,
    admin-merge, DROP, TRUNCATE, DELETE FROM, UPDATE SET"""
# Each traditional character, then the simplified one that the tables use.
SIMPLIFIED = (
    "專专業业東东丟丢兩两個个臨临為为麼么習习書书買买亂乱於于雲云產产倉仓價价眾众優优會会傳传體体餘余儲储關关冊册寫写"
    "決决凍冻準准憑凭擊击則则剛刚創创刪删別别辦办務务動动勁劲勞劳區区協协單单廠厂歷历參参發发變变臺台號号後后嗎吗啟启"
    "員员團团圖图塊块壇坛壘垒牆墙處处備备復复頭头夾夹實实審审對对導导帳帐幫帮幹干並并庫库應应廢废開开彈弹強强當当錄录"
    "徹彻總总懶懒戶户託托執执擴扩揚扬護护報报擬拟掛挂換换據据擼撸數数斷断無无時时顯显機机殺杀權权構构標标樣样檔档毀毁"
    "匯汇沒没測测潤润滾滚濾滤點点煩烦環环現现電电畫画監监蓋盖盤盘著着碼码確确稅税競竞籤签類类緊紧級级線线練练組组終终"
    "紹绍經经結结繞绕給给統统續续維维緩缓編编縮缩網网聯联腦脑腳脚節节薦荐慮虑虛虚補补裝装見见規规視视覽览觸触計计訂订"
    "認认讓让議议記记講讲許许論论設设證证評评識识訴诉譯译試试語语誤误說说請请讀读調调負负敗败賬账購购貼贴費费資资賦赋"
    "賴赖趕赶踐践轉转輪轮載载較较輯辑輸输遷迁過过運运還还進进遠远適适選选邏逻郵邮採采釋释裡里鑑鉴鑰钥鈕钮錢钱鏟铲銀银"
    "鏈链銷销鎖锁錯错鍵键鏡镜問问間间閱阅隊队隨随隱隐頁页項项順顺預预題题額额駕驾驗验佈布複复製制係系註注"
)
