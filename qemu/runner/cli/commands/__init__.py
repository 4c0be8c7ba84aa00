# SPDX-License-Identifier: GPL-2.0
"""One module for each subcommand, with add_arguments(parser) and main(args)."""
