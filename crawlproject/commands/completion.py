"""crawlproject completion"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.errors import UsageError


class Completion(Command):
    """Print the code with which a shell completes commands and flags.

    bash  In ~/.bashrc:                   eval "$(crawlproject completion bash)"
    zsh   In ~/.zshrc, after compinit:    eval "$(crawlproject completion zsh)"
    fish  In ~/.config/fish/config.fish:  crawlproject completion fish | source
    """

    arguments = "bash|zsh|fish"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        """It is about no crawl."""

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from argcomplete.shell_integration import shellcode

        if args[0] not in self.arguments.split("|"):
            raise UsageError(f'There is no completion for "{args[0]}". Expected {self.arguments}.')
        print(shellcode(["crawlproject"], shell=args[0]))
