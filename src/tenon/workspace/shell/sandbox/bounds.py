"""What the commands of one request may read and write: the policy of the file tools, put to the sandbox."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from tenon.core.masks import Masks
from tenon.core.paths import tenon_home
from tenon.core.rules import Effect, Rule, Rules
from tenon.core.secrets import Secrets
from tenon.workspace.policy import POWER_FILES, POWER_FOLDERS, PathPolicy
from tenon.workspace.shell.sandbox import mounts, repository
from tenon.workspace.shell.sandbox.link import Mount
from tenon.workspace.shell.sandbox.mounts import is_under, outermost
from tenon.workspace.shell.scratch import Scratch

# Where libraries and locales are. No command can write there, and no secret is kept there.
_SYSTEM = ("/usr/lib/", "/lib/", "/usr/lib64/", "/lib64/", "/usr/share/", "/usr/include/", "/etc/ld.so.")
_AGAINST: tuple[Effect, ...] = ("deny", "ask")


class Bounds:
    def __init__(
        self,
        folders: Sequence[Path],
        caches: Sequence[str],
        policy: PathPolicy,
        rules: Rules,
        masks: Masks,
        scratch: Scratch,
    ) -> None:
        self.root = folders[0]
        self.projects = [str(folder) for folder in folders]
        self.scratch = scratch
        self.hidden: list[str] = []
        self.forbidden: list[str] = []  # those of them that a deny rule names
        self.lockable = [f"{folder}/{name}" for folder in folders for name in (".tenon", *POWER_FILES)]
        self._folders = folders
        self._policy = policy
        self._masks = masks
        self._secrets = Secrets(self.root)
        self._caches = tuple(f"{place}/" for place in caches)
        self._inside = tuple(f"{folder}/" for folder in folders)
        self._denied = {kind: rules.of("deny", kind) for kind in ("read", "edit")}
        self._unreadable = [rule for effect in _AGAINST for rule in rules.of(effect, "read")]
        self._unwritable = [rule for effect in _AGAINST for rule in rules.of(effect, "edit")]
        self._protected: list[str] = []
        self._has_asked_git = False
        self._outward: dict[tuple[str, str], bool] = {}  # by link, and the place that it leads to
        is_ruled = any(rule.anchored(self.root).startswith(_SYSTEM) for rule in self._unreadable)
        self.system = (
            () if is_ruled else tuple(each for each in _SYSTEM if not f"{self.root}/".startswith(each))
        )

    # Questions about one path, which must be quick

    def why_unreadable(self, path: str) -> str | None:
        if self._unreadable and (rule := self._covering(self._unreadable, path)):
            return f"is covered by the rule {rule.text!r}"
        if self._secrets.holds(path) and not (path.startswith(self._caches) or self.scratch.owns(path)):
            return "may hold secrets"
        return None

    def place_behind(self, link: str) -> str | None:
        """Where a link of the project leads, if what is read through it needs approval."""
        if not link.startswith(self._inside):
            return None
        place = os.path.realpath(link)
        if (link, place) not in self._outward:
            is_own = place.startswith(self._caches) or self.scratch.owns(place)
            self._outward[link, place] = not is_own and self._policy.leads_out(link)
        return place if self._outward[link, place] else None

    def why_unwritable(self, path: str) -> str | None:
        if self._unwritable and (rule := self._covering(self._unwritable, path)):
            return f"is covered by the rule {rule.text!r}"
        return self._policy.why_powerful(path)

    def is_unguarded(self, path: str) -> bool:
        """True for most writes, which then need no closer look."""
        if path.startswith(self._inside):
            return not (
                os.path.basename(path) in POWER_FOLDERS or "/.git/" in f"{path}/" or self.why_unwritable(path)
            )
        return path.startswith(("/dev/", *self._caches))

    def is_open_to_change(self, path: str) -> bool:
        """Whether a command may change the file unasked. In a repository, it may do so with git's files."""
        if path.startswith(self._inside):
            _, in_repository, name = path.rpartition("/.git/")
            return not (self.why_unwritable(path) or (in_repository and repository.runs_code(name)))
        return not is_under(path, [self.scratch.folder]) or self.scratch.owns(path) or self.is_unguarded(path)

    def is_writable(self, path: str) -> bool:
        return is_under(path, (*self.projects, *mounts.PRIVATE)) or self.scratch.owns(path)

    def is_as_secret(self, old: str, new: str) -> bool:
        """Whether a secret stays one if it moves. What is judged by its content cannot be told yet."""
        return self.why_unreadable(new) == self.why_unreadable(old)

    def open_to_git(self, path: str) -> bool:
        """Git has to read the secrets that it tracks. Their values are masked in whatever it prints."""
        if self._covering(self._unreadable, path) or not repository.tracked([path], self.root):
            return False
        self._masks.learn(Path(path))
        return True

    def mask_committed_secrets(self) -> None:
        """Git can show these without opening them. They are looked for only once it is used."""
        if not self._has_asked_git:
            self._has_asked_git = True
            for path in filter(self._secrets.holds, repository.tracked_like("*.env*", self.root)):
                self._masks.learn(Path(path))

    def _covering(self, rules: list[Rule], path: str) -> Rule | None:
        pairs = ((rule, folder) for folder in self._folders for rule in rules)
        return next(
            (rule for rule, root in pairs if rule.covers_path(Path(path), root, ignore_case=True)), None
        )

    def _named_by(self, rules: list[Rule]) -> list[str]:
        return [path for folder in self._folders for path in mounts.named_by(rules, folder)]

    # Mounts

    def survey(self, *, listening: bool) -> list[str]:
        """Find what mounts must protect, and give what should be hidden.

        A listener hears of each file as it is opened. Without one, the project has to be searched.
        """
        self.forbidden = self._named_by(self._denied["read"])
        secret = [*self._secrets.places, *self.forbidden]
        protected = self._named_by(self._denied["edit"])
        if not listening:
            found = []
            for entry in mounts.everything_near(self._folders):
                if self.why_unreadable(entry.path):
                    found.append(os.path.realpath(entry))
                elif entry.is_symlink() and (place := self.place_behind(entry.path)):
                    found += [place] if self._can_be_spared(place) else []
                elif entry.name == ".git":
                    protected += [f"{entry.path}/{name}" for name in repository.RUNS_CODE]
                elif entry.path.startswith(self._inside) and self.why_unwritable(entry.path):
                    protected.append(entry.path)
            # A mount over a tracked file would break git, which can show the file anyway.
            in_git = set(filter(self.open_to_git, repository.tracked(found, self.root)))
            secret += [*set(found) - in_git, *self._named_by(self._unreadable)]
        self._protected = [path for path in outermost(protected) if is_under(path, self.projects)]
        own = os.path.realpath(tenon_home())
        return [path for path in outermost(secret) if not is_under(path, [own])]

    def _can_be_spared(self, place: str) -> bool:
        """Hiding a folder of the system, or one that holds the project, would stop every command."""
        if os.path.isfile(place):
            return True
        is_users = is_under(place, [str(Path.home().resolve()), self.scratch.folder])
        return is_users and not any(is_under(project, [place]) for project in self.projects)

    def hide(self, paths: list[str]) -> None:
        self.hidden = outermost([*paths, *mounts.host_sockets()])

    def repositories(self) -> list[str]:
        """Each project's `.git`, and where it leads."""
        found = [path for each in self._folders for path in (*repository.git_folders(each), f"{each}/.git")]
        return list(dict.fromkeys(found))

    def mounts_for(self, access: Collection[str], cwd: Path, unsaved: Sequence[Path]) -> list[Mount]:
        """In order, as each covers those before it."""
        locked = [*self.repositories(), *self.lockable, *self._protected, *map(str, unsaved)]
        found: list[Mount] = []
        if "read_only" in access:
            found += [("read_only", folder) for folder in self.projects]
            places = {self.root, cwd} if is_under(str(cwd), self.projects) else {self.root}
            found += [("throwaway", folder) for folder in mounts.rebuildable_in(places)]
        found += [("read_only", path) for path in locked if os.path.exists(path) and not os.path.islink(path)]
        return [*found, *(("hidden", path) for path in self.hidden)]
