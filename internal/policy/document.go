package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"lanes/internal/text"
)

const maxFileSize = 1 << 20

// object is a JSON object, with its numbers as they were written.
type object = map[string]any

func readFile[T any](path string, parse func(object) (T, error)) (value T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return value, err
	}
	var none T
	document, err := parseObject(data)
	if err == nil {
		value, err = parse(document)
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// parseObject reads strict JSON. encoding/json alone would let a repeated key win and mend bad UTF-8.
func parseObject(data []byte) (object, error) {
	if len(data) > maxFileSize {
		return nil, errors.New("the file is larger than the limit of 1 MiB")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !utf8.Valid(data) {
		return nil, errors.New("the file is not UTF-8; save it as that")
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); bad {
		return nil, fmt.Errorf("not valid JSON on line %d: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), syntax)
	}
	value, err := parseValue(newDecoder(data))
	document, isObject := value.(object)
	if err == nil && !isObject {
		err = errors.New("expected a JSON object")
	}
	return document, err
}

func newDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder
}

func parseValue(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	opening, isNested := token.(json.Delim)
	if err != nil || !isNested {
		return token, err
	}
	items := []any{} // for an object, keys and values in turn
	for decoder.More() {
		item, err := parseValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil || opening == '[' {
		return items, err
	}
	fields := object{}
	for i := 0; i < len(items); i += 2 {
		key, _ := items[i].(string)
		if _, repeated := fields[key]; repeated {
			return nil, fmt.Errorf("duplicate JSON key: %s", text.Line(key, 60))
		}
		fields[key] = items[i+1]
	}
	return fields, nil
}

func toObject(value any) (fields object, err error) {
	data, err := json.Marshal(value)
	if err == nil {
		err = newDecoder(data).Decode(&fields)
	}
	return fields, err
}
