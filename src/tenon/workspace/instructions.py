"""What the user and the project want every agent to know: AGENTS.md, its kin, rules, and their imports."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tenon.core import other_agents
from tenon.core.errors import TenonError
from tenon.core.fences import outside_code
from tenon.core.findings import Finding, short_path
from tenon.core.globs import compile_glob, might_match
from tenon.core.paths import tenon_home
from tenon.core.setup_files import entries_of, header_list, is_set, markdown_files, read_markdown, read_text
from tenon.workspace.workspace import Workspace

MAX_IMPORT_DEPTH = 5
MAX_FILES = 1_000
_DOCUMENTS = (".md", ".mdc", ".markdown", ".txt", ".rst", "rules")
_EVERY_FILE = {"**", "**/*", "*"}
_IMPORT = r"(?<![^\s(*_\[])@((?:\\ |[^\s`])+)"
_ALREADY_SENT = "its text is already sent"
_FILE_NAMES = {name.rpartition("/")[2].lower() for names in other_agents.INSTRUCTIONS for name in names}


class Instruction(Struct, frozen=True):
    path: Path
    text: str
    scope: Path | None = None  # the folder that it is about; None for the user's own
    globs: tuple[str, ...] = ()  # with these, it waits until a matching file is touched
    personal: bool = False

    def covers(self, file: Path) -> bool:
        if self.scope is None or not file.is_relative_to(self.scope):
            return False
        name = file.relative_to(self.scope).as_posix()
        names = [name, *(name[: slash.start()] for slash in re.finditer("/", name))]
        likely = [glob.strip("/") for glob in self.globs if might_match(glob, name)]
        return any(compile_glob(glob).fullmatch(each) for glob in likely for each in names)


class InstructionReader:
    """Reads each file once, and keeps a record of what became of it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._secrets = workspace.secrets
        self._said: dict[str, Path] = {}  # the standing instructions' passages, and where each was first
        self._count = 0
        self.findings: list[Finding] = []

    async def standing(self) -> list[Instruction]:
        """The user's own, then those of each folder from the project's root to the working directory."""
        self._count = 0
        seen: set[str] = set()
        found = await self._personal(seen)
        for folder in folders_to(self._workspace, self._workspace.cwd):
            found += await self._in_folder(folder, seen)
        self._said = {}
        return self._without_repeats(found, self._said)

    async def of_folder(self, folder: Path) -> list[Instruction]:
        """Those of a subfolder, without what the standing ones say."""
        return self._without_repeats(await self._in_folder(folder, set()), dict(self._said))

    async def _personal(self, seen: set[str]) -> list[Instruction]:
        files = [_first_in(folder, ("AGENTS.md", "CLAUDE.md")) for folder in (Path.home(), tenon_home())]
        for names in other_agents.PERSONAL_INSTRUCTIONS:
            files.append(next(filter(os.path.isfile, map(other_agents.personal_path, names)), None))
        found = []
        for file in filter(None, files):
            found += await self._read(Instruction(file, "", personal=True), seen)
        for name in other_agents.PERSONAL_RULES:
            for file in markdown_files(other_agents.personal_path(name)):
                found += await self._read(
                    Instruction(file, "", self._workspace.root, personal=True), seen, True
                )
        return found

    async def _in_folder(self, folder: Path, seen: set[str]) -> list[Instruction]:
        present = {entry.name.lower() for entry in entries_of(folder)}
        found = []
        for names in other_agents.INSTRUCTIONS:
            candidates = [name for name in names if name.partition("/")[0].lower() in present]
            files = [file for name in candidates if (file := _first_in(folder, [name]))]
            if files:
                found += await self._read(Instruction(files[0], "", folder), seen)
            for file in files[1:]:
                self.findings.append(Finding("instructions", file, "covered", f"by {files[0].name}"))
        for name in other_agents.RULES:
            for file in markdown_files(folder / name) if name.partition("/")[0] in present else ():
                found += await self._read(Instruction(file, "", folder), seen, is_rule=True)
        return found

    async def _read(
        self, wanted: Instruction, seen: set[str], is_rule: bool = False, importers: Sequence[Path] = ()
    ) -> list[Instruction]:
        """The file with its text, and then what it imports."""
        kind = "rule" if is_rule else "instructions"
        real = os.path.realpath(wanted.path)
        if real in seen:
            if not importers:
                self.findings.append(Finding(kind, wanted.path, "covered", _ALREADY_SENT))
            return []
        try:
            await self._check(wanted, Path(real), imported=bool(importers))
            if is_rule:
                instruction, note = _rule(wanted)
            else:
                instruction = _with(wanted, read_text(wanted.path).strip(), wanted.globs)
                note = f"imported by {self._name(importers[-1])}" if importers else ""
        except TenonError as error:
            self.findings.append(Finding.of_error(kind, wanted.path, error))
            return []
        self.findings.append(Finding(kind, wanted.path, note=note))
        # A rule that waits for its files must not keep a later, standing file from importing the same text.
        seen = set(seen) if instruction.globs and not importers else seen
        seen.add(real)
        return [instruction, *await self._imports(instruction, Path(real), seen, importers)]

    async def _imports(
        self, importer: Instruction, real: Path, seen: set[str], importers: Sequence[Path]
    ) -> list[Instruction]:
        if "@" not in importer.text or not importer.path.name.lower().endswith(_DOCUMENTS):
            return []
        found = []
        for typed in dict.fromkeys(re.findall(_IMPORT, outside_code(importer.text))):
            name = re.sub(r"#.*|[.,;:!?)\]*_\"']+$", "", typed).replace("\\ ", " ")
            target = self._imported_file(name, real, importer.scope)
            if target is None:
                if name.lower().endswith(_DOCUMENTS[:3]) or name.startswith(("./", "../", "~/")):
                    self._note_import(importer, name, "does not name a file")
            elif len(importers) >= MAX_IMPORT_DEPTH:
                self._note_import(importer, name, f"is more than {MAX_IMPORT_DEPTH} imports deep")
            else:
                wanted = Instruction(target, "", importer.scope, importer.globs, importer.personal)
                found += await self._read(wanted, seen, importers=[*importers, importer.path])
        return found

    def _imported_file(self, name: str, importer: Path, scope: Path | None) -> Path | None:
        """Claude Code goes from the importing file, and Cursor from the project."""
        if not name or "\0" in name:
            return None
        bases = filter(None, (importer.parent, scope))
        paths = (os.path.normpath(base / os.path.expanduser(name)) for base in bases)
        return next((Path(path) for path in paths if os.path.isfile(path)), None)

    def _note_import(self, importer: Instruction, name: str, problem: str) -> None:
        self.findings.append(Finding("import in", importer.path, "not used", f"@{name} {problem}"))

    async def _check(self, wanted: Instruction, real: Path, *, imported: bool) -> None:
        """A repository must not be able to have some other file sent to the model by linking to it."""
        self._count += 1
        if self._count > MAX_FILES:
            raise TenonError(f"there are more than {MAX_FILES:,} instruction files")
        workspace = self._workspace
        if wanted.personal and not imported:
            return
        if self._secrets.is_named_so(str(real)) or (not wanted.personal and self._secrets.holds(real)):
            raise TenonError("it holds secrets, so it is not sent")
        is_document = real.name.lower().endswith(_DOCUMENTS)
        if wanted.personal:
            workspace.allow_reading(real)
        elif workspace.policy.objection_to_reading(real) and not (imported and is_document):
            raise TenonError(f"it leads to {real}, which is not among the project's own files")
        elif not (is_document or (imported and real == wanted.path)):
            raise TenonError(f"it is a link to {real}, which is not a document")
        if not await workspace.may_read(real):
            raise TenonError(f"the read policy refuses it; the rule `read:{self._name(real)}` decides")

    def _without_repeats(self, found: Iterable[Instruction], said: dict[str, Path]) -> list[Instruction]:
        """Projects keep copies of one text for several tools, alike but for a title or a section."""
        kept: list[Instruction] = []
        for each in found:
            if each.globs:  # it is about certain files, so the same words say something else
                kept.append(each)
                continue
            passages = _passages(_without_copies(each, kept))
            new = [text for key, text in passages if said.get(key, each.path) == each.path]
            said.update({key: said.get(key, each.path) for key, _ in passages})
            if new:
                kept.append(_with(each, "".join(new).strip(), each.globs))
            elif each.text:
                self._mark_covered(each.path)
        return kept

    def _mark_covered(self, path: Path) -> None:
        self.findings = [
            Finding(each.kind, path, "covered", _ALREADY_SENT)
            if (each.path, each.state) == (path, "used")
            else each
            for each in self.findings
        ]

    def _name(self, path: Path) -> str:
        return short_path(path, self._workspace.root)


def _with(instruction: Instruction, text: str, globs: tuple[str, ...]) -> Instruction:
    return Instruction(instruction.path, text, instruction.scope, globs, instruction.personal)


def _rule(wanted: Instruction) -> tuple[Instruction, str]:
    """A rule as its header asks for it to be sent, and that in words."""
    header, body = read_markdown(wanted.path)
    globs = [glob for key in ("paths", "globs", "applyto") for glob in header_list(header.get(key))]
    is_claudes = ".claude" in wanted.path.parts or wanted.personal
    if is_set(header.get("alwaysapply")) or _EVERY_FILE.intersection(globs) or (is_claudes and not globs):
        return _with(wanted, body, ()), "always"
    if globs:
        return _with(wanted, body, tuple(globs)), f"for {', '.join(globs)}"
    if description := " ".join(str(header.get("description", "")).split()):
        return _with(wanted, f"Read that file when this applies: {description}", ()), "when the model asks"
    if not header and wanted.path.suffix.lower() == ".md" and ".cursor" in wanted.path.parts:
        return _with(wanted, body, ()), "always"
    return _with(wanted, "", ()), "only when you attach it with @"


def _without_copies(instruction: Instruction, earlier: Iterable[Instruction]) -> str:
    """The text, less the whole of any earlier instruction file that was pasted into it."""
    text = f"\n{instruction.text}\n"
    for each in earlier if is_instruction_file(instruction.path) else ():
        if not each.globs:
            text = text.replace(f"\n{each.text}\n", "\n")
    return text.strip()


def _passages(text: str) -> list[tuple[str, str]]:
    """Each section, with what tells it from others: its words, leaving out the file's title."""
    starts = (
        [found.start() for found in re.finditer(r"(?m)^#{1,6} ", outside_code(text))] if "#" in text else []
    )
    sections = [text[start:end] for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]
    passages: list[tuple[str, str]] = []
    headings = ""  # those with no text of their own go with the next section
    for section in filter(None, sections):
        if section.startswith("#") and "\n" not in section.strip() and not text.endswith(section):
            headings += section
            continue
        passage = headings + section
        headings = ""
        untitled = passage if passages else re.sub(r"\A# .*\n", "", passage)
        passages.append((" ".join(untitled.split()), passage))
    return passages


def folders_to(workspace: Workspace, folder: Path) -> Iterator[Path]:
    """From the project's root down to `folder`. None if it is outside."""
    if folder.is_relative_to(workspace.root):
        depth = len(folder.parts) - len(workspace.root.parts)
        yield from reversed([folder, *folder.parents][: depth + 1])


def is_instruction_file(path: Path) -> bool:
    """Whether the file reaches the model as instructions, and so need not be attached as well."""
    return path.name.lower() in _FILE_NAMES


def _first_in(folder: Path, names: Iterable[str]) -> Path | None:
    """The first of these files that the folder has, in any letter case."""
    for name in names:
        path = folder / name
        for entry in entries_of(path.parent):
            if entry.name.lower() == path.name.lower() and not os.path.isdir(entry):
                return Path(entry.path)
    return None
