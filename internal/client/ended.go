package client

import (
	"fmt"

	"lanes/internal/record"
	"lanes/internal/text"
)

// EndedRecord gives the record that one execution of the run ended with, or for
// 0 that of the last.
func (r *Run) EndedRecord(number int) (*record.Run, error) {
	last := r.execution.Number
	if number == 0 {
		number = last
	} else if number < 0 || number > last {
		return nil, BadInput(fmt.Errorf("the run %s has no execution %d; it has had %s", r.ID(), number, text.Count(last, "execution")))
	}
	ended, err := r.execution.Run.Execution(number).Record()
	switch {
	case ended != nil || err != nil:
		return ended, err
	case number > 1:
		return nil, refuse("%w; --execution %d gives its record from before", r.stillOpen(), number-1)
	}
	return nil, r.stillOpen()
}
