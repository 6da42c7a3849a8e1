from offline.report import heading, page, paragraph, table, text_table


def test_text_stays_text_everywhere_on_a_page():
    text = '<img src="x"> & co'
    html = page(text, [heading(text), paragraph(text), table([text], [[text]])])
    assert text not in html
    assert html.count("&lt;img src=&quot;x&quot;&gt; &amp; co") == 6


def test_a_text_table_is_aligned_markdown():
    assert text_table(["name", "p"], [["a", 0.12345], ["longer", None]]).split("\n") == [
        "| name   | p     |",
        "| ------ | ----- |",
        "| a      | 0.123 |",
        "| longer | –     |",
    ]
