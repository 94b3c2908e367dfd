"""The only code that writes to the caller's files.

stage         the steps of one call
view          what a sandbox is shown of the host, by copy or by overlay
spellings     other names for its places, through the host's links
copies        the host's half of staging by copy         ┐ each fills
overlay       reading an overlay's upper layer           ┘ a ChangeSet
folder_watch  whether what lies under an overlay is still what the skill saw
mirror        keeps a session's files as the host's, with tree_watch and lasting_overlay
state         folders that persist between calls, staged by copy
companions    files whose parts lie side by side, by the tables in formats
databases     SQLite: snapshot on the way in, database_changes on the way out, with sqlite_format and in_use
git/          repositories that a sandbox sees only in part, or changes
stand_ins     files that it is shown in place of the host's
permissions   the owner, mode and ACL that each changed file gets, with borrowed_modes
review        which changes are allowed
apply         all of them or none, through a journal
recovery      finishing or undoing what a journal holds
"""
