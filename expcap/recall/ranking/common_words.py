"""Terms that are common in developer prose, commonest first. Written by tests/bench/common_words.py."""

TIERS = (
    """add al allow argument attribut au auf avec base bitt byte call case chang charact che check class code command
    con configur contain context creat current da dan data de default defin del dem den der di die directori
    document du ein el em empti en encod end error es est et event exampl except exist fail fals file first fix
    format function fur gener get given go good handl header help il im implement import includ initi instanc ist
    item keep kei la le like line list lo look make map match messag method mit modul name nao need new nicht non
    none note number object ok okai on open option os otherwis pa para paramet pars pass path per por pour process
    provid python que rais read remov result return run se see self sequenc server set someth sourc specifi start
    still string support sur take test text thing think time true try tupl two type um uma un una und updat us user
    valu variabl version von wai want widget window work write ye zu
    все для до добав есл же за из или испра как код мне на над не но
    нужн от ошибк перед по пожал посл при тест то фаил что чтоб это
    一下 一个 一些 上 下 不 不能 不要 个 中 为 为什 什 代码 使用 修复 修改 修正 做 写 到 加 可以 后 否则
    因为 場合 增加 変更 失败 好 如何 如果 实现 実行 对 已经 应该 必要 必须 怎 所以 文件 新增 时 时候 更新 有
    没有 测试 添加 然后 用 看 看看 確認 要 运行 进行 追加 错误 问题 需要""",
    """abstract accept access accord activ actual ad addit address alreadi anoth anyth append appli applic appropri
    archiv associ assum automat avail avoid begin behavior better big binari bind block bound break broken buffer
    bug build built button callabl callback child clean clear client close codec color common compar compat compil
    complet comput connect construct constructor content continu control convert coordin copi correspond count
    custom date debug decim decod delet depend deprec describ detail determin dialog dict dictionari differ directli
    displai distribut distutil done element entri environ equal equival even everi everyth execut exit expect
    explain extend extens featur field filenam final find flag float follow form found frame full futur gencodec
    give global group handler happen helper host html http id identifi idl ignor imag improv index indic info inform
    input insert instal instanti instead int integ interfac intern interpret invalid invok io issu iter keyword know
    larg last latest left length level librari link load local locat log logger long loop main manag mark master
    mayb mean member menu miss mode modifi move multipl namespac necessari neg next node normal noth occur old oper
    order origin output overrid packag page pair parent parser part pattern perform place platform point port posit
    possibl prefer prefix present previou print problem produc program project protocol put py queue quot rang raw
    realli receiv record recurs refactor refer regist renam replac repres represent request requir resourc respons
    review rfc right root screen script search second section seem select send separ setup share show simpl sinc
    singl size small socket sort space spec special specif stack standard state step stop store str stream style
    subclass suppli sure sy symbol system tab tag task tell termin thread tk token top traceback tree turtl txt
    underli unix unless url usag valid valueerror wait warn well width without word wrap wrapper written wrong xml
    yield zero
    ァイ イル エラ コー スト テス ファ ラー ード 之前 之后 优化 信息 内容 出现 函数 创建 删除 功能 参数 处理
    导致 情况 执行 报错 提示 支持 数据 文档 方法 无法 时间 显示 检查 正常 正确 版本 现 生成 用户 相关 类型 组件
    结果 继续 解决 设置 调用 谢谢 返回 通过 部分 配置 页面 项目 默认""",
    """ab abc abl absolut account acquir act action adapt addr adjust affect against algorithm alia alias altern anchor
    andr angl annot answer api appear arbitrari argv around arrai ascii ask assert assign async asynchron attach
    attempt authent await back background backward bar basic becom best bit blank bodi bool boolean bottom box
    branch breakpoint browser builtin bump bytecod bytesio cach calcul caller cancel canva caus certain cfg cfw cgi
    chain char charset checker children choos chunk cl cleanup click collect column com combin comment commit
    comparison compon compress concret condit consid consist constant consum conveni convers cooki copyright
    coroutin correct counter creation cursor dai databas datetim debugg declar decor def definit delai delimit demo
    deploy deriv descript descriptor design desir destroi detect digit direct disabl discard disk dispatch divid
    docstr doctest domain dot doubl draw dump duplic easi edit editor effect eg email embed emit enabl encount
    endpoint ensur enter entir enum eof escap etc evalu exact exactli exc exclud exec expand explicitli expon
    express extendedcontext extra extract factori fallback fast fd feed fetch filesystem fill filter finder finish
    fixer flush focu fold font foo forc formatt forward fraction framework fullnam gnu grammar graphic great grid
    guarante gzip hard hash head height hierarchi high highlight hold hook hostnam howev icon idea ident ie iff
    immedi increment indent individu infin inherit insid instruct intend interact ip ipv iso join json keyerror
    known kwarg label languag later layout lead leaf least leav lemburg len less limit lineno liter littl loader
    lock logic longer lookup low lower mac made mailbox maintain mal mani manipul marc matcher max maximum mechan
    memori merg meta metadata micsft mime minor minut mix mock model modif month mous multi na nan nest network
    newlin nice numer obj obtain occurr offset omit operand optim org orient oserror outsid overridden pack pad
    particular password pathnam peopl pep pickl pipe pixel plain plan plu po polici pop posix post pre preced precis
    prepar press prevent printabl privat probabl prompt proper properti proxi public pull purpos push pyc queri
    question quit random rather reach readabl reader readi readlin readm real reason recent recogn recommend reduc
    registri regular rel relat releas remain report repr reserv reset resolv resp respect restor retriev revers
    round routin row rpc rule runtim runtimeerror safe sampl save sax scale schedul scheme scope scroll scrollbar
    seek selector semant sent serv servic sever shape shell short side sign signal signatur silent similar simpli
    site skip slow smtp split squar ss ssl stat statement static statu stderr stdout strict strip structur sub
    subprocess subsequ subset substitut subtyp subwidget success suffix suit suitabl summari switch symlink syntax
    tabl tagorid takefocu taken tar target tarinfo tcl team templat temporari theme though three timeout timer
    timestamp titl tkinter todai togeth toggl tool total trace trail transfer transform translat transport travers
    treat tri truncat ttk turn turtlescreen typ typeerror typic typo unchang undefin unicod uniqu unit unknown unlik
    upgrad upon usual utf util variou vendor verbos via view virtual visibl week whitespac writer wsgi xxx year zip
    任务 列表 变量 字段 对象 属性 开发 手动 打开 按钮 接口 提交 服务 样式 模式 求 注释 状态 环境 目录 程序 自动
    记录 重构""",
    """abbrevi abcd abcs abort across activebackground addition addressvalueerror advanc af afterward aix aka aliv
    alloc almost along alpha alphabet alter although among amount anim anywher apart apis appl approach approxim
    area arithmet arrang arrow articl aspect assertequal asserttrue ast asyncio atom attrib attributeerror audio
    augment author auto automaton awai awar backslash backup bad bare barrier basenam basi basicconfig baz bc bcc bd
    bdb behav belong beyond bg bin bitmap blue bold borderwidth boundari bracket builder bunch bytearrai bzip
    calendar cancellederror candid canon capabl captur care catch categori caught caution ccompiler cell center
    certif chainmap channel checkbutton choic chosen circl circular classic clipboard clock clone closer closest cmp
    cnri co coeffici col collaps colon colormap colormod combobox come comma commonli commun compact complex
    compliant complic compound compresslevel concaten concurr conf configparser conflict conform confus consol const
    contextu convent cook core corner correctli cover cpython critic crlf cte ctype cumul cycl daemon dataclass
    datagram dbm dd deal decid decrement deep defect deleg delta denomin depth descend dest destin detach develop
    deviat devic diff digest disabledforeground disassembl discov disposit dist distanc distinct distinguish divis
    dll dn do dom drag drawn drive driven driver drop dry dst dtd due dummi dynam earlier easier east editorwindow
    effici egg ehlo elimin ellipsi emax emin emul encapsul enclos endian engin enhanc enough entiti entrypoint
    enumer envelop eo eoferror epoch eq esmtp especi essenti establish eval ever ex examin exce exclus executor
    exhaust exp expat expir explicit export expos ext extern face facil fact famili fanci far faster fault fc fg
    fifo figur filelist fileno fileobj finit fit five flatten flexibl flow foreground forev fork formal former four
    fp fragment framesummary free frequenc front frozen ftp fulli fun functool garbag gcc geometri getattr getitem
    getopt gif glob gmt goe got grab graph greater green greet guess gui gz half hand handi handshak hardwar hashabl
    hello helo hex hexadecim hi hidden hide hierarch higher highlightbackground highlightcolor highlightthick hint
    histori hit holder home horizont hour htest htt human iana idleconf idlelib imap impli implicit importerror
    importlib inclus incom incompat incomplet incorrectli increas independ inet inexact inf infer infinit inplac
    inputsource insensit inspect integr interest interior intermedi interpol interrupt interv introspect invari
    invoc involv isinst issubclass jan jar java jso jsonencoder jump junk justifi kept keybind kill kind knowledg kw
    labelframe lambda lang larger latter launch launcher legaci legal let letter linear linesep linker linux listbox
    listen live localhost localtim login logo logrecord longest lost lot lowercas ls lt lzma machin macro magic mail
    mailcap maildir mainli maintyp major makefil manual marker marshal mask math matter maxsiz mbox meaning meant
    measur mention menubutton metaclass mh microsecond microsoft middl millisecond min minim minimum minu misc mixin
    mm mmdf mod monitor mostli movement ms mtime mu multipart multipli multiprocess mutabl mutat namedtupl nativ
    natur ndiff near nearest necessarili neither netmask newer newli newtag nicer nonzero normaldist notat notebook
    notic notif notifi notimplementederror notion nowait ns nt null num ob obsolet octet od odd offer often older op
    opcod opt optionflag optionmenu optionparser ordin ordinari other outlin overflow overlap overload overview
    overwrit own owner padi padx pane panedwindow paragraph paramspec paren parenthes parti partial past patch
    pathlike paus payload pc peer pem pen percent perhap period perman permiss pgen phrase physic pi pick pickler
    pid piec pipelin placehold plist pointer poll polygon pool popen popul popup portabl portion potenti pow power
    prec predic prepend presenc preserv presum pretti previous primari primarili prior prioriti proce processor
    profil prog propag properli proto provision pure pydoc pyshel qnan qualifi quickli quiet radiobutton ratio
    ration rawturtle rb rectangl red redirect ref referenc reflect reformat regardless regex region relev reli
    reliabl relief reload remaind rememb remot render repeat repeatedli repli resiz resolut rest restart restrict
    resum retain returncod reus rewrit rfcs rgb robot rollov rotat rt runner sai satisfi scan searchdialogbase secur
    seen segment selectbackground selectforeground semaphor sens sentinel sep seq sequencematcher sequenti serial
    session shallow shapes shift shortcut shorthand shot shown shutdown sidebar sig sigma signific similarli
    simplest simplifi simultan singleton situat slash slave slice slider slightli slot smaller smallest smt snan
    snapshot sock socketio softwar sometim soon spam span spawn speed spinbox splitlin src sslcontext stamp startup
    statist stdin stmt stopiteration struct stuff subdirectori subel subject submodul subnorm subpart substr
    subtract successfulli sum sun super suppos suppress surrogateescap surround synchron syntaxerror tagnam tail
    tarfile targetpath tb tc tdemo tear term testcase testsuite textiowrapper textual textvari themselv therefor
    third throw thu ti timedelta timeouterror timezon tip tix tl tooltip toplevel toward track tracker transmit
    transpar trap trigger tripl turtleshap twice typevar tzinfo uid unam unbind uncompress underlin underscor
    understand undo unexpect unifi union unittest univers unlink unlock unmap unmodifi unpack unpickl unquot
    unregist unsaf unspecifi unsupport unus upper uri urllib usabl usercfg usernam usr utc utest uuid val vari
    varianc variant vector verifi vertic viewer visual wake walk warranti watcher wb weak web weekdai weight whatev
    wheel whenev white whole wide wildcard win wish wm worker world writabl www xff xm xmlparser xmlreader xmlrp
    xpath xscrollcommand zipimporterror zipinfo zone""",
)
