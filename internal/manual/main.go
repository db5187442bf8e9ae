// Command manual writes muster's manual pages and shell completions into a folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"muster/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	root, pages, completions := cli.Root(), filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	if err := errors.Join(
		os.MkdirAll(pages, 0o750), os.MkdirAll(completions, 0o750),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "muster", Manual: "muster manual"}, pages),
		root.GenBashCompletionFileV2(filepath.Join(completions, "muster.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_muster")),
		root.GenFishCompletionFile(filepath.Join(completions, "muster.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "muster.ps1")),
	); err != nil {
		log.Fatal(err)
	}
}
