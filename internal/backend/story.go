package backend

import (
	"bytes"
	"regexp"
	"strings"
)

// Story turns an agent's stream into deeds as it is written, in pieces of any size.
type Story struct {
	narrator narrator
	// root is cut from the paths that the agent names.
	root *regexp.Regexp
	tell func(Deed)

	line    []byte
	tooLong bool
	message strings.Builder
}

// NewStory gives nil for a backend that prints no events.
func NewStory(backend string, root *regexp.Regexp, tell func(Deed)) *Story {
	if n, narrates := Find(backend).(narrator); narrates {
		return &Story{narrator: n, root: root, tell: tell}
	}
	return nil
}

func (s *Story) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if s.tooLong = s.tooLong || len(s.line)+len(piece) > maxEvent; !s.tooLong {
			s.line = append(s.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(data), nil
}

// End tells what was held back in case more would follow.
func (s *Story) End() {
	s.endLine()
	s.endMessage()
}

func (s *Story) endLine() {
	if line := bytes.TrimSpace(s.line); len(line) > 0 && !s.tooLong {
		for _, deed := range s.narrator.narrate(line) {
			if deed.Kind != saying {
				s.endMessage()
				s.pass(deed)
			} else if s.message.Len() < maxEvent {
				s.message.WriteString(deed.Text)
			}
		}
	}
	s.line, s.tooLong = s.line[:0], false
}

func (s *Story) endMessage() {
	s.pass(said(s.message.String()))
	s.message.Reset()
}

func (s *Story) pass(deed Deed) {
	if deed.Text = strings.TrimSpace(s.root.ReplaceAllString(deed.Text, "")); deed.Text != "" || deed.Kind == Called || deed.Kind == Failed {
		s.tell(deed)
	}
}
