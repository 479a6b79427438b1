package runner

import (
	"errors"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"patchbay/internal/expr"
	"patchbay/internal/jsontree"
)

// n8n does not store what a Respond node answered. Most such bodies only arrange
// fields of items, and those are evaluated here. Nothing is ever guessed: any
// operator or call beyond these few gives errCannotEvaluate.

var errCannotEvaluate = errors.New("its expression does more than arrange fields")

// scope is what an expression can read.
type scope struct {
	input       *jsontree.Value
	executionID string
	onlyItem    func(node string) (*jsontree.Value, error)
}

// evaluate returns the value of a parameter. Nil stands for undefined.
func evaluate(stored *jsontree.Value, s scope) (*jsontree.Value, error) {
	text, isExpression := strings.CutPrefix(stored.Str(), "=")
	if !isExpression {
		return stored.Clone(), nil
	}
	var joined strings.Builder
	done := 0
	for block := range expr.Blocks(text) {
		value, err := s.code(block.Code)
		start, end := block.Offset-len("{{"), block.Offset+len(block.Code)+len("}}")
		switch {
		case err != nil:
			return nil, err
		case !block.Closed || strings.HasSuffix(text[:start], `\`):
			return nil, errCannotEvaluate
		case start == 0 && end == len(text):
			return value, nil
		case value.Is(jsontree.Object) || value.Is(jsontree.Array): // JavaScript's own text for these is of no use to anyone
			return nil, errCannotEvaluate
		}
		joined.WriteString(text[done:start] + value.Text())
		done = end
	}
	return jsontree.NewString(joined.String() + text[done:]), nil
}

func (s scope) code(code string) (*jsontree.Value, error) {
	const mostBytes = 16 << 10 // which also bounds the parser's depth
	if len(code) > mostBytes {
		return nil, errCannotEvaluate
	}
	program, err := parser.ParseFile(nil, "", "("+code+"\n)", 0, parser.WithDisableSourceMaps)
	if err != nil || len(program.Body) != 1 {
		return nil, errCannotEvaluate
	}
	statement, isExpression := program.Body[0].(*ast.ExpressionStatement)
	if !isExpression {
		return nil, errCannotEvaluate
	}
	return s.value(statement.Expression)
}

func (s scope) value(node ast.Expression) (*jsontree.Value, error) {
	switch node := node.(type) {
	case *ast.StringLiteral:
		return jsontree.NewString(node.Value.String()), nil
	case *ast.NumberLiteral:
		return jsontree.Parse([]byte(node.Literal))
	case *ast.BooleanLiteral:
		return jsontree.NewBool(node.Value), nil
	case *ast.NullLiteral:
		return jsontree.NewNull(), nil
	case *ast.Identifier:
		if node.Name == "$json" {
			return s.input, nil
		}
	case *ast.DotExpression:
		return s.member(node.Left, node.Identifier.Name.String())
	case *ast.BracketExpression:
		if key, err := s.value(node.Member); err == nil && key.Text() != "" {
			return s.member(node.Left, key.Text())
		}
	case *ast.ObjectLiteral:
		return s.object(node)
	case *ast.ArrayLiteral:
		return s.array(node)
	case *ast.CallExpression:
		return s.call(node)
	}
	return nil, errCannotEvaluate
}

func (s scope) member(left ast.Expression, key string) (*jsontree.Value, error) {
	if isName(left, "$execution") && key == "id" {
		return jsontree.NewString(s.executionID), nil
	}
	if key == "item" {
		if item, isNode, err := s.nodeItem(left); isNode {
			return item, err
		}
	}
	parent, err := s.value(left)
	index, _ := jsontree.Parse([]byte(key))
	switch {
	case err != nil:
		return nil, err
	case parent.Is(jsontree.Object):
		return parent.Get(key), nil
	case parent.Is(jsontree.Array) && key == "length":
		return jsontree.NewInt(parent.Len()), nil
	case parent.Is(jsontree.Array) && index.Is(jsontree.Number):
		return parent.Index(index.Int()), nil
	}
	return nil, errCannotEvaluate
}

// nodeItem reads $('Name') as the item of that node.
func (s scope) nodeItem(node ast.Expression) (item *jsontree.Value, isNode bool, err error) {
	call, isCall := node.(*ast.CallExpression)
	if !isCall || !isName(call.Callee, "$") || len(call.ArgumentList) != 1 {
		return nil, false, nil
	}
	name, err := s.value(call.ArgumentList[0])
	if err == nil {
		item, err = s.onlyItem(name.Str())
	}
	return asItem(item), true, err
}

func (s scope) call(node *ast.CallExpression) (*jsontree.Value, error) {
	method, isMethod := node.Callee.(*ast.DotExpression)
	if !isMethod {
		return nil, errCannotEvaluate
	}
	name, arguments := method.Identifier.Name, node.ArgumentList
	stringified := method.Left
	switch {
	case name == "first" && len(arguments) == 0 && isName(method.Left, "$input"):
		return asItem(s.input), nil
	case (name == "first" || name == "last") && len(arguments) == 0:
		if item, isNode, err := s.nodeItem(method.Left); isNode {
			return item, err
		}
		return nil, errCannotEvaluate
	case name == "stringify" && len(arguments) == 1 && isName(method.Left, "JSON"):
		stringified = arguments[0]
	case name != "toJsonString" || len(arguments) > 0:
		return nil, errCannotEvaluate
	}
	value, err := s.value(stringified)
	if value == nil {
		return nil, err
	}
	return jsontree.NewString(value.String()), err
}

func (s scope) object(node *ast.ObjectLiteral) (*jsontree.Value, error) {
	object := jsontree.NewObject()
	for _, property := range node.Value {
		keyed, isKeyed := property.(*ast.PropertyKeyed)
		if !isKeyed || keyed.Kind != ast.PropertyKindValue {
			return nil, errCannotEvaluate
		}
		key, keyErr := s.value(keyed.Key)
		value, err := s.value(keyed.Value)
		if keyErr != nil || err != nil {
			return nil, errCannotEvaluate
		}
		object.Set(key.Text(), value)
	}
	return object, nil
}

func (s scope) array(node *ast.ArrayLiteral) (*jsontree.Value, error) {
	array := jsontree.NewArray()
	for _, element := range node.Value {
		value, err := s.value(element)
		if err != nil {
			return nil, err
		}
		array.Append(value)
	}
	return array, nil
}

func isName(node ast.Expression, name string) bool {
	identifier, isIdentifier := node.(*ast.Identifier)
	return isIdentifier && identifier.Name.String() == name
}
