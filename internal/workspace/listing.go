package workspace

import (
	"context"
	"hash/crc64"
	"path"

	"lanes/internal/git"
)

// listing is what a commit holds, arranged for looking up a path.
type listing struct {
	files    map[string]bool
	folders  map[string]*listedFolder
	gitlinks []git.File
	// attributes names its .gitattributes files, which decide how git writes the others.
	attributes     string
	attributeFiles []git.File
}

// listedFolder is one folder of a commit.
type listedFolder struct {
	entries int
	// names is a checksum of the entries' paths.
	names      uint64
	subfolders []string
}

func (s *Source) list(ctx context.Context, commit git.Hash) (*listing, error) {
	return s.listings.get(commit, func() (*listing, error) {
		files, err := s.Checkout.Repo.Files(ctx, commit)
		l := &listing{files: make(map[string]bool, len(files)), folders: map[string]*listedFolder{".": {}}}
		for _, file := range files {
			l.files[file.Path] = true
			l.folder(path.Dir(file.Path)).add(file.Path)
			if file.Mode == git.Gitlink {
				l.gitlinks = append(l.gitlinks, file)
			}
			if path.Base(file.Path) == ".gitattributes" {
				l.attributes += file.Path + " " + string(file.Hash) + "\n"
				l.attributeFiles = append(l.attributeFiles, file)
			}
		}
		return l, err
	})
}

// folder gives a folder, which it lists first if it is new.
func (l *listing) folder(name string) *listedFolder {
	if l.folders[name] == nil {
		l.folders[name] = &listedFolder{}
		parent := l.folder(path.Dir(name))
		parent.add(name + "/")
		parent.subfolders = append(parent.subfolders, name)
	}
	return l.folders[name]
}

func (f *listedFolder) add(entry string) {
	f.entries, f.names = f.entries+1, crc64.Update(f.names, crc64.MakeTable(crc64.ECMA), []byte(entry+"\x00"))
}
