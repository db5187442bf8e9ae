package backup

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/script"
)

// ReadOptions adjust [NamedFiles.Read].
type ReadOptions struct {
	// Give, if set, returns the file that the host is to get, or nil. It is called once Found is known.
	Give func(*Named) *File
	// OnHost, if set, turns a path within a container into the host's.
	OnHost func(string) string
}

// deepestReference allows for an admission configuration that names a plugin's, which names a kubeconfig, which names a key.
const deepestReference = 4

// Read fetches the files from a host, and also those that they name in turn.
func (all NamedFiles) Read(ctx context.Context, session *script.Session, options ReadOptions) (NamedFiles, error) {
	onHost := func(file string) string { return file }
	if options.OnHost != nil {
		onHost = options.OnHost
	}
	for read, depth := 0, 1; read < len(all); depth++ {
		fresh := all[read:]
		read = len(all)
		var wanted Selection
		for _, n := range fresh {
			wanted.Files = append(wanted.Files, onHost(n.Path))
		}
		files, err := Fetch(ctx, session, wanted)
		if err != nil {
			return nil, err
		}
		for _, n := range fresh {
			written := n.Path
			n.Path = onHost(written)
			n.Found = files[n.Path]
			if options.Give != nil {
				n.Given = options.Give(n)
			}
			if depth < deepestReference {
				all.addReferences(n, path.Dir(written))
			}
		}
	}
	return all, nil
}

var namesAFile = regexp.MustCompile(`(?i)(file|path|certificate-authority|client-certificate|client-key)$`)

// addReferences takes a relative path from the file's own folder, as kubeconfigs and admission configurations do.
func (all *NamedFiles) addReferences(n *Named, folder string) {
	var document yaml.Node
	if yaml.Unmarshal(n.Content().Data, &document) != nil {
		return
	}
	EachScalar(&document, "", func(at string, node *yaml.Node) {
		file := path.Clean(node.Value)
		if !path.IsAbs(file) {
			file = path.Join(folder, file)
		}
		if namesAFile.MatchString(at) && !strings.Contains(file, "\n") && !ofTheKernel.MatchString(file) {
			all.add(Named{Setting: n.Setting + " > " + at, Path: file, Own: n.Own || ofTheSystem.MatchString(file)})
		}
	})
}

// EachScalar visits the values of a YAML tree, each with a path such as spec.api.sans[0].
func EachScalar(node *yaml.Node, at string, visit func(at string, node *yaml.Node)) {
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.DocumentNode:
			EachScalar(child, at, visit)
		case node.Kind == yaml.SequenceNode:
			EachScalar(child, fmt.Sprintf("%s[%d]", at, i), visit)
		case i%2 == 1:
			EachScalar(child, strings.TrimPrefix(at+"."+node.Content[i-1].Value, "."), visit)
		}
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		visit(at, node)
	}
}
