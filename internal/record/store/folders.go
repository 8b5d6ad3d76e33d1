package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Folders names what stands directly under a folder, without listing all that is below that. Only in a Store
// that Open did not return must it list everything.
func Folders(ctx context.Context, s Store, under string) (names []string, err error) {
	switch s := s.(type) {
	case folder:
		dir, err := s.path(ctx, under)
		if err != nil {
			return nil, err
		}
		entries, err := os.ReadDir(dir)
		for _, e := range entries {
			names = append(names, e.Name())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	case bucket:
		prefix := s.prefix + under + "/"
		for object := range s.client.ListObjectsIter(ctx, s.name, minio.ListObjectsOptions{Prefix: prefix, FetchOwner: new(false)}) {
			if object.Err != nil {
				return nil, s.explain("list", under, object.Err)
			}
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(object.Key, prefix), "/"))
		}
	default:
		for key, err := range s.List(ctx, under+"/") {
			if err != nil {
				return nil, err
			}
			name, _, _ := strings.Cut(strings.TrimPrefix(key, under+"/"), "/")
			names = append(names, name)
		}
	}
	return slices.Compact(names), nil
}
