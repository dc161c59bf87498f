from napari_clusterseg.core.memo import Memo


def test_the_oldest_goes_first_unless_it_is_favoured():
    memo = Memo(3, len)
    memo.favoured = frozenset("a")
    for key in "abcde":
        memo.get(key, key.upper)
    assert list(map(memo.find, "abcde")) == ["A", None, None, "D", "E"] and memo.size == 3
