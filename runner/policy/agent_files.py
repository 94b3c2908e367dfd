"""Where coding agents keep their credentials, and the files that make them run or allow something.

Instructions alone, such as AGENTS.md, are ordinary files. So are the checkouts that agents keep among their data,
which is why a data folder is seldom listed whole.
"""

_APP_FOLDERS = (".config", ".local/share", "library/application support", "appdata/roaming", "appdata/local")
_EDITORS = ("code", "code - insiders", "cursor", "windsurf", "kiro", "antigravity")


def below(folder: str, names: str) -> list[str]:
    return [f"{folder}/{name}" for name in names.split()]


def of_apps(*paths: str) -> list[str]:
    """Wherever Linux, macOS or Windows has a program keep them."""
    return [f"{folder}/{path}" for folder in _APP_FOLDERS for path in paths]


CREDENTIALS = (
    ".aider.conf.yml",
    ".aider/oauth-keys.env",
    ".amp/oauth",
    ".augment/session.json",
    ".claude.json",
    ".cline/data/secrets.json",
    ".cline/data/settings",
    ".codeium/windsurf/credentials.toml",
    *below(".codex", "auth.json secrets .sandbox-secrets"),
    ".continue/config.yaml",
    *below(".copilot", "config.json mcp-oauth-config mcp-secrets"),
    ".cursor/auth.json",
    *below(".factory", "auth.json auth.encrypted auth.v2.file auth.v2.key auth.v2.keyring auth.v2.loginkeychain"),
    *below(".gemini", "oauth_creds.json gemini-credentials.json mcp-oauth-tokens.json a2a-oauth-tokens.json"),
    *below(".gemini", "google_accounts.json antigravity-cli/antigravity-oauth-token"),
    *below(".grok", "auth.json user-settings.json"),
    ".junie/secure_credentials.json",
    ".kilocode/cli/config.json",
    ".kimi-code/credentials",
    ".pi/agent/auth.json",
    ".qwen/oauth_creds.json",
    *of_apps(
        *below("amp", "secrets.json accounts ide"),
        "block/goose/config/secrets.yaml",
        "claude/claude_desktop_config.json",
        "crush/crush.json",
        "cursor/auth.json",
        "devin/credentials.toml",
        "github-copilot",
        "goose/secrets.yaml",
        "kilo/auth.json",
        "kiro-cli",
        *below("opencode", "auth.json mcp-auth.json opencode.db opencode.db-wal"),
        *(f"{editor}/user/globalstorage" for editor in _EDITORS),  # with what extensions such as Cline store
    ),
)

_OWN_FOLDERS = """.agent .agents .amp .antigravity .augment .claude .cline .codeium .codex .continue .copilot .crush
    .cursor .deepagents .devin .factory .gemini .goose .grok .junie .kilo .kilocode .kimi-code .kiro .opencode .pi .qwen
    .roo .rovodev .vibe .warp .windsurf .zed"""
_OWN_FILES = """.mcp.json opencode.json opencode.jsonc kilo.json kilo.jsonc crush.json .crush.json crushrc .crushrc
    .continuerc.json .roomodes .aider.model.settings.yml"""
_KEEPING_FILES_FROM_THEM = """.aiignore .augmentignore .clineignore .codeiumignore .continueignore .crushignore
    .cursorignore .devinignore .geminiignore .kilocodeignore .kiroignore .qwenignore .rooignore .windsurfignore"""

SETTINGS = (
    *f"{_OWN_FOLDERS} {_OWN_FILES} {_KEEPING_FILES_FROM_THEM}".split(),
    *below(".github", "agents copilot extensions hooks skills lsp.json mcp.json"),
    ".clinerules/hooks",
    "cline/hooks",  # in Documents
    *below(".config", "amp crush cursor devin goose kilo opencode zed"),
    *below("appdata", "local/agents local/crush roaming/block/goose roaming/zed"),
    *of_apps(*(f"{editor}/user" for editor in _EDITORS)),
)
