import pytest

from gateway.policy.editing import with_values
from gateway.policy.loading import DEFAULTS


def test_an_edit_changes_its_values_and_not_another_character():
    text = (DEFAULTS / "policy.yaml").read_text()
    edited = with_values(text, {"mode": "monitor", "detectors.levels.threshold": 0.7})
    expected = text.replace("\nmode: enforce", "\nmode: monitor")
    assert edited == expected.replace("threshold: 0.5   ", "threshold: 0.7   ", 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# ours\nmode: enforce # now",
            "# ours\ndetectors: {rules: {enabled: false}}\nmode: enforce # now",
        ),
        (
            "detectors:\n  rules:\n    k: 1 # k",
            "detectors:\n  rules:\n    enabled: false\n    k: 1 # k",
        ),
        ("detectors: {rules: {}} # ours", "detectors: {rules: {enabled: false}} # ours"),
        (
            "{mode: enforce}\n# ours",
            "{detectors: {rules: {enabled: false}}, mode: enforce}\n# ours",
        ),
    ],
)
def test_a_setting_that_the_file_leaves_out_is_added_and_comments_stay(before, after):
    assert with_values(before, {"detectors.rules.enabled": False}) == after
