import json
import subprocess
import sys

import pytest
from helpers import export, write

from cashew.ingest import readers
from cashew.records import Skipped
from cashew.text.decode import decode

TEXTS = {
    "cp1251": ["Привет", "Встреча в пятницу.", "# План\n\n- Купить хлеб\n", "Billing: Иван отвечает за оплату."],
    "shift_jis": ["東京", "会議は金曜日です。", "# メモ\nサーバーは毎晩再起動します。"],
    "cp1252": ["Café", "naïve", "It’s fine.", "It costs £40.", "The price is 5 €.", "The kiln runs at 900°C."],
    "gb18030": ["服务器每天晚上重启。"],
    "euc_kr": ["서버는 매일 밤 다시 시작됩니다."],
}


@pytest.mark.parametrize(("legacy", "text"), [(name, text) for name, texts in TEXTS.items() for text in texts])
def test_short_notes_read_right_in_their_code_page_and_in_unicode(legacy, text):
    for encoding in (legacy, "utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_whole_file_decides(encoding):
    text = "A plain line.\n" * 30_000 + "Zoë’s café."
    assert decode(text.encode(encoding)) == text


def test_an_empty_file_is_empty_text():
    assert decode(b"") == ""


@pytest.mark.parametrize(
    ("kind", "name", "data"),
    [
        ("sessions", "a.jsonl", {"role": "user", "content": "Zoë is here."}),
        ("claude_archive", "conversations.json", export(["Zoë is here."])),
    ],
)
def test_json_that_is_not_unicode_is_reported(tmp_path, kind, name, data):
    write(tmp_path / "in" / name, (json.dumps(data, ensure_ascii=False) + "\n").encode("cp1252"))
    [item] = readers()[kind].read(tmp_path / "in", lambda locator: "")
    assert isinstance(item, Skipped) and "UTF-8" in item.reason


def test_reading_a_log_does_not_load_the_detector(tmp_path):
    log = write(tmp_path / "a.jsonl", '{"a": "é"}\n')
    code = (
        "import sys, pathlib, cashew.config, cashew.ingest; from cashew.text.jsonl import events; "
        "assert list(events(pathlib.Path(sys.argv[1]), []))[0]['a'] == 'é'; assert 'chardet' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, log], check=True)
