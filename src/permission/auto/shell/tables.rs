//! What the rules know about commands. Lists are words set apart by spaces.

/// Harmless whatever their arguments, unless `RISKY_FLAGS` says otherwise.
pub const READ_ONLY: &str = ": [ ack ag arch base64 basename bat bc cal cat cd cksum cmp column comm cut date df diff dig \
    dirname du echo egrep eza exa expand expr false fd fgrep file find fold free getconf getent grep groups head help \
    hexdump host id join jq less locale locate ls lsblk lscpu lsof man md5 md5sum more netstat nl nproc nslookup od paste \
    pgrep ping printf ps pstree pwd readlink realpath rev rg seq sha1sum sha256sum sha512sum shasum sleep sort ss stat \
    strings tac tail test tr traceroute tree true tty type uname uptime vmstat w wc whereis which who whoami whois \
    dmesg journalctl top yq zcat zgrep";

/// Harmless only without operands, which would set something or name a file to write.
pub const READ_ONLY_UP_TO: [(&str, usize); 6] =
    [("hostname", 0), ("mount", 0), ("history", 0), ("ifconfig", 1), ("uniq", 1), ("xxd", 1)];

/// Flags with which an otherwise harmless command writes, or runs another.
pub const RISKY_FLAGS: &[(&str, &str)] = &[
    ("find", "-fprint -fprint0 -fprintf -fls"),
    ("fd", "-x -X --exec --exec-batch"),
    ("rg", "--pre --hostname-bin"),
    ("ag ack bat man", "--pager"),
    ("sort tree base64", "-o --output --compress-program"),
    ("date", "-s --set"),
    ("printf", "-v"),
    ("ss", "-K --kill"),
    ("yq", "-i --inplace"),
    ("dmesg", "-c -C -D -n --clear --read-clear"),
    ("journalctl", "--vacuum-size --vacuum-time --vacuum-files --rotate --flush"),
    ("history", "-c -d -w"),
    ("mount", "-a"),
    ("git", "--output --exec-path --ext-diff --upload-pack --receive-pack --config-env -O --open-files-in-pager"),
    ("sed", "-i --in-place -f --file"),
    ("awk gawk", "-f -i --file"),
    (
        "curl",
        "-d --data --data-raw --data-binary --data-urlencode --data-ascii --json -F --form -T --upload-file -o --output \
        -O --remote-name -K --config -Q --quote -X --request -c --cookie-jar -D --dump-header",
    ),
];

/// Their operands are files that they create.
pub const CREATES_FILES: &str = "mkdir touch tee";
pub const DELETES_FILES: &str = "rm rmdir unlink shred";
pub const CHANGES_OWNERSHIP: &str = "chmod chown chgrp";
pub const WIPES_DISKS: &str =
    "mkfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk gdisk sgdisk cfdisk parted pvremove vgremove lvremove";
pub const SHELLS: &str = "sh bash zsh dash ksh fish ash";
pub const INTERPRETERS: &str = "python python2 python3 node ruby perl php";
pub const USES_NETWORK: &str =
    "curl wget nc ncat netcat socat scp sftp ssh rsync ftp telnet mail sendmail http dig nslookup host ping";
pub const DUMPS_ENVIRONMENT: &str = "env printenv";
pub const DATABASE_CLIENTS: &str = "psql mysql mariadb sqlite3 mongo mongosh redis-cli mysqladmin";
pub const DESTROYS_DATA: &str = "drop truncate delete flushall flushdb shutdown dropdatabase deletemany";
pub const CHANGES_DATA: &str = "insert update alter grant create";

/// Variables that change which program runs, or make a harmless one run another.
pub const RISKY_VARIABLES: [&str; 13] = [
    "PATH",
    "LD_",
    "DYLD_",
    "BASH_",
    "ENV",
    "IFS",
    "GIT_",
    "PAGER",
    "LESS",
    "EDITOR",
    "PS4",
    "MANPAGER",
    "NODE_OPTIONS",
];

/// Commands that run another: the name, its flags that take a value, and how many operands come first.
pub const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo doas", "-u -g -h -p -C -D -R -T --user --group", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("xargs", "-I -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file", 0),
    ("parallel", "-j --jobs", 0),
    ("nice ionice watch", "-n -c --interval", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("command builtin exec busybox nohup time stdbuf setsid", "", 0),
];

/// Tools whose subcommands are verbs, and those of their words that look like a verb but name a group.
pub const VERB_TOOLS: &[(&str, &str)] = &[
    ("gcloud gh", "run deploy"),
    ("aws az", "logs events deploy"),
    ("kubectl oc", "rollout"),
    ("helm terraform tofu pulumi cdk docker podman docker-compose podman-compose gsutil doctl", ""),
    ("heroku fly flyctl vercel netlify systemctl", ""),
    (PACKAGE_MANAGERS, ""),
];
/// What these remove can be installed again.
pub const PACKAGE_MANAGERS: &str = "npm pnpm yarn pip pip3 uv cargo brew apt apt-get gem";

/// Flags of `git` and the verb tools that take the next word as a value.
pub const VALUE_FLAGS: &str = "-C -n -g -R -f -p -o -l -H --namespace --context --kubeconfig --profile --region --project \
    --output --format --repo --file --resource-group --git-dir --work-tree --app --zone --subscription";

/// Commands that are high risk in some forms: the names, words that must all appear (`a|b` is either, and
/// `-f` may be part of `-fd`), words that make it harmless, and what it does.
pub const DESTRUCTIVE: &[(&str, &str, &str, &str)] = &[
    ("git", "reset --hard|--merge", "", "discards uncommitted work"),
    ("git", "checkout --|.|-f|--force|--pathspec-from-file", "", "discards uncommitted work"),
    ("git", "switch -f|--force|--discard-changes", "", "discards uncommitted work"),
    ("git", "restore", "--staged|-S", "discards uncommitted work"),
    ("git", "restore --worktree|-W", "", "discards uncommitted work"),
    ("git", "clean -f|--force", "-n|--dry-run", "deletes untracked files"),
    ("git", "push -f|--force|--mirror|--delete|-d", "--force-with-lease|--dry-run", "overwrites history on the remote"),
    ("git", "branch -D", "", "deletes a branch that may not be merged"),
    ("git", "branch -d|--delete -f|--force", "", "deletes a branch that may not be merged"),
    ("git", "stash drop|clear", "", "deletes stashed work"),
    ("git", "worktree remove -f|--force", "", "deletes a work tree with its changes"),
    ("git", "filter-branch|filter-repo", "", "rewrites history"),
    ("git", "reflog expire|delete", "", "removes the way back to lost commits"),
    ("git", "gc --prune", "", "removes the way back to lost commits"),
    ("git", "update-ref -d", "", "deletes a reference"),
    ("find", "-delete", "", "deletes every file that it finds"),
    ("rsync", "--delete|--delete-before|--delete-after|--delete-excluded", "", "deletes files at the destination"),
    ("cryptsetup", "luksFormat|erase", "", "makes a disk's data unreadable"),
    ("crontab", "-r", "", "deletes all scheduled jobs"),
    ("reboot shutdown halt poweroff", "", "", "stops the machine"),
    ("dropdb dropuser userdel", "", "", "deletes a database or an account"),
    ("iptables ip6tables", "-F|-X|--flush|--delete-chain", "", "removes the firewall's rules"),
    ("nft", "flush", "", "removes the firewall's rules"),
    ("ufw", "disable|reset", "", "removes the firewall's rules"),
    ("ip ifconfig route", "down|del|delete|flush", "", "can cut the machine off the network"),
    ("systemctl service", "stop|disable|mask", "", "stops a service"),
    ("terraform tofu", "apply -auto-approve", "", "changes infrastructure with no review"),
    ("terraform tofu", "force-unlock|replace-provider", "", "can corrupt the state"),
    ("docker podman docker-compose podman-compose", "down -v|--volumes", "", "deletes volumes"),
    ("kubectl helm", "replace|upgrade --force", "", "deletes and recreates resources"),
];

/// Harmless forms of other commands: the names, the first operands (`-` for none), and words that spoil it.
pub const HARMLESS: &[(&str, &str, &str)] = &[
    (
        "git",
        "- status log diff show blame shortlog describe grep help version ls-files ls-tree ls-remote rev-parse rev-list \
        show-ref cat-file for-each-ref merge-base name-rev count-objects check-ignore whatchanged init",
        "",
    ),
    ("git", "add commit switch", "--amend|--no-verify|--all"),
    ("git", "fetch clone", "-f|--force|-p|--prune|-u|--config"),
    ("gh", "api", "-X|--method|-f|-F|--field|--raw-field|--input"),
    ("git", "stash reflog", "drop|clear|expire|delete"),
    (
        "ip",
        "- a addr address l link r route ru rule n neigh neighbor maddr mroute netns tunnel",
        "add|set|change|replace|append|exec|del|delete|flush|restore|-b|-batch",
    ),
    ("terraform tofu", "fmt", ""),
    ("cargo go", "build test check clippy fmt vet doc", ""),
    ("npm pnpm yarn", "test", ""),
];

/// `git` subcommands after which `-c` is their own flag.
pub const GIT_OWN_C_FLAG: &str = "switch log grep show diff blame";
/// `git` subcommands that only list when they have no operand, or one of these.
pub const GIT_LISTS: &str = "branch tag remote config worktree submodule notes";
pub const GIT_LIST_WORDS: &str =
    "list|show|status|get|get-url|--list|-l|--get|--get-all|--get-regexp|--contains|--merged";
