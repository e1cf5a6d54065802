"""Write expcap/recall/ranking/common_words.py: python tests/bench/common_words.py

It counts the words of the docstrings in Python's standard library, and adds the words below, which people use to ask
for work and reference prose lacks. No recall set has a part in it.
"""

import ast
import sys
import sysconfig
import textwrap
import warnings
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from expcap.text.terms import terms  # noqa: E402

# The least share of the library's docstrings that hold a word, for each tier.
TIERS = (1 / 40, 1 / 130, 1 / 400, 1 / 1300)
WRITTEN = (
    """add fix run make use update change create write remove check get set need want try work help look see go new
    code file test error fail ok okay yes good like think keep take still first one two way thing something
    使用 添加 修改 修复 运行 测试 代码 文件 问题 错误 失败 一个
    一下 可以 需要 没有 不要 不能 怎 什 为什 如何 实现 增加 新增
    更新 进行 如果 时候 因为 所以 然后 否则 应该 必须 一些 已经 好 看 看看
    有 用 要 不 个 中 时 后 上 下 对 为 到 做 写 加
    修正 追加 実行 必要 場合 変更 確認
    для что как это при или если нужно надо после перед чтобы все не на по из за от до но то же мне
    пожалуйста ошибка тест файл код исправь добавь
    de la le les el los las un une una en et que del des du est es por para pour con avec dans sur pas se no au al
    der die das und ist nicht mit von zu den dem ein eine im auf fur bitte da do os em um uma nao il di che per""",
    """project app page user feature bug issue problem build delete show explain implement improve clean move rename
    refactor review better simple small big large old last next previous latest right wrong instead already really
    maybe sure well every everything anything nothing find give put tell know start stop continue done broken break
    missing support allow avoid prefer handle version time line data default example step task please seem happen
    功能 项目 用户 数据 函数 方法 页面 支持 优化 删除 显示 配置
    设置 检查 执行 处理 返回 调用 生成 创建 解决 提示 报错 出现
    导致 通过 之前 之后 现在 这个 内容 信息 结果 默认 参数 类型
    版本 时间 文档 组件 继续 谢谢 无法 正常 正确 相关 部分 情况
    エラー テスト ファイル コード""",
    """commit push pull branch merge install deploy release button component service server client api endpoint
    request database table script docs readme comment typo style layout design demo sample template tool setup
    upgrade bump replace edit switch enable disable fast slow easy hard nice great long short minor little bit
    today week day minute idea question answer reason note plan ready finish team people customer account site
    screen view menu title color image icon font link click form text
    接口 服务 请求 列表 按钮 样式 变量 字段 对象 属性 目录 环境
    开发 提交 注释 重构 记录 任务 程序 模式 状态 自动 手动 打开""",
    "",
)


def docstrings():
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if not {"site-packages", "test", "tests", "idle_test"} & set(path.relative_to(library).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and (text := ast.get_docstring(node)):
                    yield text


def main():
    warnings.simplefilter("ignore")
    texts = set(docstrings())
    counts = Counter(term for text in texts for term in set(terms(text)) if term.isalpha())
    seen = set()
    tiers = []
    for least, written in zip(TIERS, WRITTEN):
        tier = {term for term, count in counts.items() if count >= least * len(texts)}.union(terms(written)) - seen
        seen |= tier
        lines = textwrap.wrap(" ".join(sorted(term for term in tier if term.isascii())), 112)
        lines += textwrap.wrap(" ".join(sorted(term for term in tier if not term.isascii())), 64)
        tiers.append('    """' + "\n    ".join(lines) + '""",\n')
    (ROOT / "expcap/recall/ranking/common_words.py").write_text(
        '"""Terms that are common in developer prose, commonest first. Written by tests/bench/common_words.py."""\n\n'
        f"TIERS = (\n{''.join(tiers)})\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
