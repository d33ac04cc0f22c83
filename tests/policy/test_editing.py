from gateway.policy.editing import with_values
from gateway.policy.loading import DEFAULTS


def test_an_edit_changes_its_values_and_not_another_character():
    text = (DEFAULTS / "policy.yaml").read_text()
    edited = with_values(text, {"mode": "monitor", "detectors.levels.threshold": 0.7})
    expected = text.replace("\nmode: enforce", "\nmode: monitor")
    assert edited == expected.replace("threshold: 0.5   ", "threshold: 0.7   ", 1)


def test_a_setting_that_the_file_leaves_out_is_added_and_comments_stay():
    edited = with_values("# ours\nmode: enforce  # for now\n", {"detectors.rules.enabled": False})
    assert edited == "# ours\nmode: enforce  # for now\ndetectors:\n  rules:\n    enabled: false\n"
