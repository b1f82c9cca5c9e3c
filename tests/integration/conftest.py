"""Real servers on loopback, with certificates from an authority that is made for the test."""

import pytest
import trustme


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.file = tmp_path / "authority.pem"
    made.cert_pem.write_to_path(made.file)
    return made
