import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/**
 * A real program with deep, polymorphic stacks: an in-memory H2 database under mixed statements, all on the main
 * thread. Usage: {@code Sql SECONDS}, with h2.jar on the class path. Prints "ready", then "rounds=N".
 */
public class Sql {
    static final Random random = new Random(1);
    static long sink;

    static void query(Statement statement, String sql) throws SQLException {
        try (ResultSet rows = statement.executeQuery(sql)) {
            while (rows.next()) sink += rows.getString(1).length();
        }
    }

    static void round(Connection connection, Statement statement, PreparedStatement merge) throws SQLException {
        for (int i = 0; i < 100; i++) {
            merge.setInt(1, random.nextInt(5000));
            merge.setInt(2, random.nextInt(50));
            merge.setString(3, "item " + random.nextInt(1000));
            merge.setBigDecimal(4, java.math.BigDecimal.valueOf(random.nextInt(100_000), 2));
            merge.executeUpdate();
        }
        connection.commit();
        query(statement, "select c.name, sum(o.price) from orders o join customers c on c.id = o.customer"
                + " where o.id < " + random.nextInt(1500) + " group by c.name order by 2 desc");
        query(statement, "select upper(item) from orders where item like 'item " + random.nextInt(100) + "%' order by price");
        statement.executeUpdate("delete from orders where customer = " + random.nextInt(50) + " and price < 100");
        try {
            statement.executeUpdate("insert into customers values (1, 'again')");
        } catch (SQLException duplicate) {
            connection.rollback();
        }
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:");
                Statement statement = connection.createStatement()) {
            statement.execute("create table customers (id int primary key, name varchar(40))");
            statement.execute("create table orders (id int primary key, customer int, item varchar(40), price decimal(9, 2))");
            statement.execute("create index on orders (customer)");
            statement.execute("insert into customers select x - 1, 'customer ' || x from system_range(1, 50)");
            connection.setAutoCommit(false);
            PreparedStatement merge = connection.prepareStatement("merge into orders values (?, ?, ?, ?)");
            System.out.println("ready");
            long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
            int rounds = 0;
            for (; System.nanoTime() < end; rounds++) round(connection, statement, merge);
            System.out.println("rounds=" + rounds);
        }
    }
}
