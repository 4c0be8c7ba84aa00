# SPDX-License-Identifier: GPL-2.0
"""Running the host's programs."""

import pytest

from runner import host
from runner.errors import UserError


def test_a_compilers_error_is_shown_however_many_files_were_built_after_it(tmp_path):
    (tmp_path / "Makefile").write_text("all:\n\t@echo 'a.c:1: error: wrong'; "
                                       "seq -f '  CC [M]  %g.o' 100; false\n")
    with pytest.raises(UserError, match="a.c:1: error: wrong"):
        host.make("-C", tmp_path, with_warnings=True)
