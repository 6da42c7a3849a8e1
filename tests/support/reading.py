"""Read bytes as a file, in this process."""

from stream.files.options import ReadOptions
from stream.posts.flat import flat_records
from stream.posts.read import read_posts
from stream.tally import Tally


def read(tmp_path, data, **options):
    """The posts as flat records, and the tally. The file has no suffix, so only its content tells its format."""
    path = tmp_path / "posts"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    tally = Tally()
    return [post for batch in read_posts([path], ReadOptions(**options), tally) for post in flat_records(batch)], tally
