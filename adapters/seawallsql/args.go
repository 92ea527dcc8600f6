package seawallsql

import (
	"database/sql/driver"
	"errors"
	"fmt"
)

// convertArgs returns args as the driver wants them, by the rules of
// [driver.NamedValueChecker]. stmt is nil for a statement that is not prepared.
// args stays as it is, for another attempt.
func convertArgs(c driver.Conn, stmt driver.Stmt, args []driver.NamedValue) ([]driver.NamedValue, error) {
	checker, ok := stmt.(driver.NamedValueChecker)
	if !ok {
		checker, _ = c.(driver.NamedValueChecker)
	}
	converted := make([]driver.NamedValue, 0, len(args))
	for _, arg := range args {
		n := len(converted)
		arg.Ordinal = n + 1
		converted = append(converted, arg)
		err := driver.ErrSkip
		if checker != nil {
			err = checker.CheckNamedValue(&converted[n])
		}
		if errors.Is(err, driver.ErrSkip) {
			converted[n].Value, err = convertValue(stmt, n, converted[n].Value)
		}
		if errors.Is(err, driver.ErrRemoveArgument) {
			converted = converted[:n]
		} else if err != nil {
			return nil, fmt.Errorf("sql: converting argument %s type: %w", describe(arg), err)
		}
	}
	if stmt != nil {
		if want := stmt.NumInput(); want >= 0 && want != len(converted) {
			return nil, fmt.Errorf("sql: expected %d arguments, got %d", want, len(converted))
		}
	}
	return converted, nil
}

// convertValue is for a value that no checker has claimed.
func convertValue(stmt driver.Stmt, index int, v driver.Value) (_ driver.Value, err error) {
	columns, ok := stmt.(driver.ColumnConverter) //nolint:staticcheck // drivers still have it
	if !ok || 0 <= stmt.NumInput() && stmt.NumInput() <= index {
		return driver.DefaultParameterConverter.ConvertValue(v)
	}
	if _, ok := v.(driver.Valuer); ok {
		if v, err = driver.DefaultParameterConverter.ConvertValue(v); err != nil {
			return nil, err
		}
	}
	return columns.ColumnConverter(index).ConvertValue(v)
}

func describe(arg driver.NamedValue) string {
	if arg.Name != "" {
		return fmt.Sprintf("with name %q", arg.Name)
	}
	return fmt.Sprint("$", arg.Ordinal)
}
