package backend

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
)

// maxEvent bounds one line of an agent's stream. Longer ones, which only carry
// a tool's output, are passed over.
const maxEvent = 4 << 20

// readEvents calls handle for each line of the file that is an event, in constant memory.
func readEvents[Event any](path string, handle func(*Event)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, maxEvent)
	for skipping := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event := new(Event); !skipping && !more && json.Unmarshal(line, event) == nil {
			handle(event)
		}
		skipping = more
	}
}
